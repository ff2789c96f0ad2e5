//! Reads the command line of `git push`. Its hook gets the same arguments and input in a dry run as
//! in any other.

use crate::base::platform;

/// The options of `git push` whose value may be the next word.
const WITH_VALUE: [&str; 5] = ["-o", "--push-option", "--repo", "--receive-pack", "--exec"];

/// The `git push` that runs this hook.
pub(super) struct RunningPush {
    pub process: u32,
    pub is_dry_run: bool,
}

/// Finds it among the processes above this one. A client that has git built in runs none.
pub(super) fn running_push() -> Option<RunningPush> {
    for process in platform::ancestors() {
        if let Some(args) = push_arguments(&process.words) {
            return Some(RunningPush {
                process: process.id,
                is_dry_run: is_dry_run(args),
            });
        }
    }
    None
}

/// The arguments after `push`, if `words` are a `git push`.
fn push_arguments(words: &[String]) -> Option<&[String]> {
    let program = words.first()?.rsplit(['/', '\\']).next()?;
    match program.trim_end_matches(".exe") {
        "git-push" => Some(&words[1..]),
        "git" => Some(&words[words.iter().position(|word| word == "push")? + 1..]),
        _ => None,
    }
}

/// Whether the arguments of a push ask for a dry run. The last word on it counts.
pub(super) fn is_dry_run(args: &[String]) -> bool {
    let mut is_dry = false;
    for arg in args.iter().take_while(|arg| *arg != "--") {
        if let Some(long) = arg.strip_prefix("--") {
            // Git takes any start of an option's name that is long enough to tell it by.
            if long.len() >= 2 && "dry-run".starts_with(long) {
                is_dry = true;
            } else if long.starts_with("no-dr") {
                is_dry = false;
            }
        } else if let Some(bundle) = arg.strip_prefix('-') {
            // What follows `-o` in a bundle is its value.
            is_dry |= bundle
                .split('o')
                .next()
                .is_some_and(|flags| flags.contains('n'));
        }
    }
    is_dry
}

/// The remote or URL that the arguments of a push name.
pub(super) fn destination(args: &[String]) -> Option<&str> {
    let mut words = args.iter().map(String::as_str);
    while let Some(word) = words.next() {
        if WITH_VALUE.contains(&word) {
            words.next();
        } else if !word.starts_with('-') {
            return Some(word);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split(' ').map(str::to_owned).collect()
    }

    #[test]
    fn a_dry_run_is_known_in_each_spelling() {
        for (line, is_dry) in [
            ("-qn", true),
            ("origin --dry", true),
            ("-n --no-dry-run", false),
            ("-onote", false),
        ] {
            assert_eq!(is_dry_run(&words(line)), is_dry, "{line}");
        }
    }

    #[test]
    fn the_value_of_an_option_is_no_destination() {
        assert_eq!(destination(&words("-u -o ci.skip fork main")), Some("fork"));
    }
}
