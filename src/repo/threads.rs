//! Reads a repository from several threads. Each gets a handle of its own, and all do without where
//! none can start.

use std::cell::OnceCell;
use std::collections::VecDeque;
use std::error::Error;
use std::sync::{OnceLock, mpsc};

use rayon::prelude::*;

use super::Repo;
use crate::base::error::or_warn;

/// Below this many items, starting threads costs more than it saves.
pub(super) const PARALLEL_FROM: usize = 16;

impl Repo {
    /// Maps `items` in order, on several threads if there are enough of them.
    pub fn map<T: Sync, U: Send>(
        &self,
        items: &[T],
        each: impl Fn(&Repo, &T) -> U + Sync,
    ) -> Vec<U> {
        if items.len() < PARALLEL_FROM || !has_pool() {
            return items.iter().map(|item| each(self, item)).collect();
        }
        items
            .par_iter()
            .with_min_len(PARALLEL_FROM / 2)
            .map_init(self.copier(), |repo, item| each(repo, item))
            .collect()
    }

    /// Runs `main` with a pipeline that does `work` meanwhile, if `main` has enough `items` to find
    /// jobs in.
    pub fn pipeline<T: Send, U: Send, R>(
        &self,
        items: usize,
        work: impl Fn(&Repo, T) -> U + Sync,
        main: impl FnOnce(Pipeline<'_, T, U>) -> R,
    ) -> R {
        // The work may need the pool. If all of the pool's threads waited for such work, none would
        // be left to do it, and they would wait for ever.
        let is_in_pool = rayon::current_thread_index().is_some();
        let is_worth_a_thread = items >= PARALLEL_FROM && !is_in_pool;
        let (jobs, inbox) = mpsc::channel();
        let (outbox, results) = mpsc::channel();
        let copy = self.copier();
        let has_cache = self.inner.objects.has_object_cache();
        let work = &work;
        let serve = move || {
            let mut repo = copy();
            if has_cache {
                repo = repo.with_cache();
            }
            for job in inbox {
                // `main` has returned, and wants no more.
                if outbox.send(work(&repo, job)).is_err() {
                    break;
                }
            }
        };
        std::thread::scope(|scope| {
            // If no thread starts, `serve` is dropped, and the pipeline finds its channel closed.
            if is_worth_a_thread {
                let started = std::thread::Builder::new().spawn_scoped(scope, serve);
                or_warn(started, "one thread does all the work");
            } else {
                drop(serve);
            }
            main(Pipeline {
                jobs,
                results,
                sent: 0,
                here: &|job| work(self, job),
                done: VecDeque::new(),
            })
        })
    }

    /// Returns a function that makes a handle for the thread that calls it.
    pub(super) fn copier(&self) -> impl Fn() -> Repo + Send + Sync + use<> {
        let shared = self.inner.clone().into_sync();
        let mailmap = self.mailmap.clone();
        let root = self.root.clone();
        let git_dir = self.git_dir.clone();
        let common_dir = self.common_dir.clone();
        let interrupt = self.interrupt.clone();
        move || Repo {
            inner: shared.to_thread_local(),
            root: root.clone(),
            git_dir: git_dir.clone(),
            common_dir: common_dir.clone(),
            shallow: OnceCell::new(),
            mailmap: mailmap.clone(),
            interrupt: interrupt.clone(),
        }
    }
}

/// Takes jobs, and gives their results in the same order.
pub struct Pipeline<'a, T, U> {
    jobs: mpsc::Sender<T>,
    results: mpsc::Receiver<U>,
    /// How many jobs the thread has been given whose results are not yet taken.
    sent: usize,
    /// With no thread to take a job, it is done at once.
    here: &'a dyn Fn(T) -> U,
    done: VecDeque<U>,
}

impl<T, U> Pipeline<'_, T, U> {
    /// Starts a job.
    pub fn push(&mut self, job: T) {
        match self.jobs.send(job) {
            Ok(()) => self.sent += 1,
            Err(mpsc::SendError(job)) => self.done.push_back((self.here)(job)),
        }
    }

    /// Waits for the oldest result, if more than `ahead` are not yet taken.
    pub fn pop(&mut self, ahead: usize) -> Option<U> {
        if self.sent + self.done.len() <= ahead {
            return None;
        }
        if let Some(result) = self.done.pop_front() {
            return Some(result);
        }
        self.sent -= 1;
        // This fails only if the thread has panicked, and its scope passes that on.
        self.results.recv().ok()
    }
}

/// Starts the thread pool. Left to start by itself, it panics where the system allows no more
/// threads.
fn has_pool() -> bool {
    static STARTED: OnceLock<bool> = OnceLock::new();
    *STARTED.get_or_init(|| match rayon::ThreadPoolBuilder::new().build_global() {
        Ok(()) => true,
        // An error with no cause says that it has started already.
        Err(error) if error.source().is_none() => true,
        Err(error) => {
            log::warn!("one thread does all the work: {error}");
            false
        }
    })
}
