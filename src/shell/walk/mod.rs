//! Walks a command as a shell would run it, and gathers the [`Facts`].
//!
//! Every branch is taken, since any may run. What a branch does to a variable or to the current
//! folder is unknown after it.
//!
//! One type, [`Walker`], does the walk: statements here, and a file each for simple commands,
//! redirections and the expansion of words.

mod expand;
mod redirect;
mod scope;
mod simple;

use std::panic::{AssertUnwindSafe, catch_unwind};

use shuck_ast::{BinaryCommand, BinaryOp, Command, CompoundCommand, ForCommand, IfCommand};
use shuck_ast::{Span, Stmt, StmtSeq, StmtTerminator};
use shuck_parser::parser::Parser;
use shuck_parser::{ShellDialect, ShellProfile};

use self::scope::Scope;
use super::facts::{Facts, Reach};
use super::stream::Stream;
use super::target::Context;
use super::word::Word;

/// A longer command is not parsed.
const MAX_BYTES: usize = 4 << 20;
/// How deeply commands may nest, in the parser and in the walk. Both recurse.
const MAX_DEPTH: usize = 16;
/// The parser's own measure of work. It also bounds the depth of the tree for `a && b && ...`.
const MAX_PARSER_STEPS: usize = 10_000;

/// Returns what `text` does, or `None` if it does not parse or is too large to follow.
pub(super) fn facts_of(text: &str, context: &Context<'_>) -> Option<Facts> {
    let mut facts = Facts::default();
    // The parser cuts text at offsets that it computes. A slip there must not end a hook.
    let walk = AssertUnwindSafe(|| {
        let mut scope = Scope::at_start(context);
        walk_text(text, &mut scope, &mut facts, 0, &Stream::default())
    });
    let Ok(Some(_output)) = catch_unwind(walk) else {
        return None;
    };
    (!facts.is_exhausted()).then_some(facts)
}

/// Parses and walks a whole script. Returns its output, or `None` if it does not parse.
fn walk_text<'c>(
    text: &str,
    scope: &mut Scope<'c>,
    facts: &mut Facts,
    depth: usize,
    input: &Stream,
) -> Option<Stream> {
    facts.work += text.len();
    if text.len() > MAX_BYTES {
        return None;
    }
    let body = parse(text, ShellDialect::Bash).or_else(|| parse(text, ShellDialect::Zsh))?;
    let mut walker = Walker {
        source: text,
        scope,
        facts,
        depth,
    };
    Some(walker.sequence(&body, input))
}

fn parse(text: &str, dialect: ShellDialect) -> Option<StmtSeq> {
    let profile = ShellProfile::native(dialect);
    let parsed =
        Parser::with_limits_and_profile(text, MAX_DEPTH, MAX_PARSER_STEPS, profile).parse();
    parsed.is_ok().then_some(parsed.file.body)
}

/// A walk through one text. Its methods take a command's input, and return its output.
struct Walker<'a, 'c> {
    source: &'a str,
    scope: &'a mut Scope<'c>,
    facts: &'a mut Facts,
    depth: usize,
}

impl<'a> Walker<'a, '_> {
    /// Walks a statement that ends in `&`, and notes whether it may write once the script is over.
    fn in_background(&mut self, statement: &Stmt, input: &Stream) -> Stream {
        let reach_before = std::mem::take(&mut self.facts.reach);
        let writes_before = self.facts.writes.len();
        let output = self.in_subshell(|walker| walker.statement(statement, input));
        self.facts.writes_in_background |=
            self.facts.reach >= Reach::AnyFile || self.facts.writes.len() > writes_before;
        self.facts.may_reach(reach_before);
        output
    }

    fn sequence(&mut self, statements: &StmtSeq, input: &Stream) -> Stream {
        let mut output = Stream::default();
        for statement in statements.iter() {
            if matches!(statement.terminator, Some(StmtTerminator::Background(_))) {
                output.append(self.in_background(statement, input));
            } else {
                output.append(self.statement(statement, input));
            }
        }
        output
    }

    fn statement(&mut self, statement: &Stmt, input: &Stream) -> Stream {
        self.nested(|walker| {
            // The shell opens the files first, so a `cd` in the command does not move them.
            let redirections = walker.open(&statement.redirects);
            let input = redirections.input.as_ref().unwrap_or(input);
            let output = walker.command(&statement.command, input);
            redirections.deliver(output, walker.facts)
        })
    }

    fn command(&mut self, command: &Command, input: &Stream) -> Stream {
        match command {
            Command::Simple(simple) => self.simple_command(simple, input),
            Command::Decl(declaration) => {
                self.declaration(declaration);
                Stream::default()
            }
            // `exit`, `return`, `break` and `continue`.
            Command::Builtin(_) => Stream::default(),
            Command::Binary(binary) => self.chain(binary, input),
            Command::Compound(compound) => self.compound(compound, input),
            // A function may take the name of a program that we think we know.
            Command::Function(_) | Command::AnonymousFunction(_) => self.give_up(),
        }
    }

    /// Walks `a && b || c`, or `a | b | c`.
    fn chain(&mut self, last: &BinaryCommand, input: &Stream) -> Stream {
        // The tree leans left, a level for each operator, so it is unrolled and not recursed into.
        let mut links = vec![last];
        let mut first = &*last.left;
        while let Command::Binary(link) = &first.command
            && first.redirects.is_empty()
            && is_pipe(link) == is_pipe(last)
        {
            links.push(link);
            first = &link.left;
        }

        let mut output = if is_pipe(last) {
            self.in_subshell(|walker| walker.statement(first, input))
        } else {
            self.statement(first, input)
        };
        for link in links.into_iter().rev() {
            match link.op {
                BinaryOp::And => output.append(self.statement(&link.right, input)),
                BinaryOp::Or => {
                    output.append(self.perhaps(|walker| walker.statement(&link.right, input)));
                }
                BinaryOp::Pipe | BinaryOp::PipeAll => {
                    output = self.in_subshell(|walker| walker.statement(&link.right, &output));
                }
            }
        }
        output
    }

    fn compound(&mut self, compound: &CompoundCommand, input: &Stream) -> Stream {
        match compound {
            CompoundCommand::BraceGroup(body) => self.sequence(body, input),
            CompoundCommand::Subshell(body) => {
                self.in_subshell(|walker| walker.sequence(body, input))
            }
            CompoundCommand::Time(timed) => match &timed.command {
                Some(statement) => self.statement(statement, input),
                None => Stream::default(),
            },
            CompoundCommand::If(command) => self.if_command(command, input),
            CompoundCommand::For(command) => self.for_loop(command, input),
            CompoundCommand::While(command) => {
                self.open_loop(&[&command.condition, &command.body], input)
            }
            CompoundCommand::Until(command) => {
                self.open_loop(&[&command.condition, &command.body], input)
            }
            CompoundCommand::ArithmeticFor(command) => {
                self.scope.forget_variables();
                self.open_loop(&[&command.body], input)
            }
            CompoundCommand::Case(command) => {
                self.expand(&command.word);
                self.branches(command.cases.iter().map(|case| &case.body), input)
            }
            CompoundCommand::Conditional(test) => {
                self.skip(test.span);
                Stream::default()
            }
            CompoundCommand::Arithmetic(arithmetic) => {
                self.skip(arithmetic.span);
                self.scope.forget_variables();
                Stream::default()
            }
            CompoundCommand::Repeat(_)
            | CompoundCommand::Foreach(_)
            | CompoundCommand::Select(_)
            | CompoundCommand::Coproc(_)
            | CompoundCommand::Always(_) => self.give_up(),
        }
    }

    fn if_command(&mut self, command: &IfCommand, input: &Stream) -> Stream {
        let mut output = self.sequence(&command.condition, input);
        let mut branches = vec![&command.then_branch];
        for (condition, body) in &command.elif_branches {
            branches.extend([condition, body]);
        }
        branches.extend(&command.else_branch);
        output.append(self.branches(branches, input));
        output
    }

    /// Walks bodies of which any may run, or none.
    fn branches<'s>(
        &mut self,
        bodies: impl IntoIterator<Item = &'s StmtSeq>,
        input: &Stream,
    ) -> Stream {
        let mut output = Stream::default();
        for body in bodies {
            output.append(self.perhaps(|walker| walker.sequence(body, input)));
        }
        output
    }

    /// Walks the body once for each word, so that `for f in a b; do rm $f; done` names both files.
    fn for_loop(&mut self, command: &ForCommand, input: &Stream) -> Stream {
        let values = match &command.words {
            Some(words) => self.expand_all(words),
            None => vec![Word::unknown("$@")],
        };
        let [target] = command.targets.as_slice() else {
            return self.give_up();
        };
        let mut output = Stream::default();
        for value in values {
            if let Some(name) = &target.name {
                self.scope.set(name.as_str(), value);
            }
            output.append(self.sequence(&command.body, input));
        }
        output
    }

    /// Walks a loop that runs an unknown number of times.
    fn open_loop(&mut self, parts: &[&StmtSeq], input: &Stream) -> Stream {
        let before = self.scope.clone();
        let mut output = self.branches(parts.iter().copied(), input);
        // Later rounds start with other values: `n=1; while ...; do rm $n; n=$((n+1)); done`.
        if !self.scope.is_same_as(&before) {
            output.append(self.branches(parts.iter().copied(), input));
        }
        // `while read line; do echo "$line"; done < file` copies its input.
        output.append(input.clone());
        output
    }

    /// Runs `walk` one level deeper, unless that is too deep or the work is used up.
    fn nested(&mut self, walk: impl FnOnce(&mut Self) -> Stream) -> Stream {
        self.facts.work += Facts::STEP;
        if self.depth >= 2 * MAX_DEPTH || self.facts.is_exhausted() {
            return self.give_up();
        }
        self.depth += 1;
        let output = walk(self);
        self.depth -= 1;
        output
    }

    /// Runs `walk`, and undoes what it did to the variables and the current folder.
    fn in_subshell(&mut self, walk: impl FnOnce(&mut Self) -> Stream) -> Stream {
        let before = self.scope.clone();
        let output = walk(self);
        *self.scope = before;
        output
    }

    /// Runs `walk` for commands that may be skipped, so that nothing that they do is certain.
    fn perhaps(&mut self, walk: impl FnOnce(&mut Self) -> Stream) -> Stream {
        let before = self.scope.clone();
        let output = walk(self);
        self.scope.forget_changes_since(&before);
        output.filtered()
    }

    /// Passes over syntax that is not walked, such as `[[ ... ]]`. A command in it may do anything.
    fn skip(&mut self, span: Span) {
        let text = self.spelling(span).replace("$((", "");
        self.facts.work += text.len();
        if ["$(", "`", "<(", ">("]
            .iter()
            .any(|start| text.contains(start))
        {
            self.facts.may_reach(Reach::AnyFile);
        }
    }

    /// Notes a command whose effect cannot be told.
    fn give_up(&mut self) -> Stream {
        self.facts.may_reach(Reach::AnyFile);
        Stream::generated()
    }

    /// The text of the command at `span`.
    fn spelling(&self, span: Span) -> &'a str {
        span.slice(self.source)
    }
}

fn is_pipe(link: &BinaryCommand) -> bool {
    matches!(link.op, BinaryOp::Pipe | BinaryOp::PipeAll)
}
