//! The lines that run our hook, and how one is recognised in an agent's settings.
//!
//! A line is committed, so it runs for teammates on other systems, and for some who do not have the
//! program. There it must print nothing and exit with 0: some agents deny a tool whose hook fails.

/// The line for sh, bash and zsh.
pub(super) fn for_sh(agent: &str) -> String {
    format!(
        "command -v git-agentnote >/dev/null 2>&1 || exit 0; git-agentnote hook --agent {agent}"
    )
}

/// The line for PowerShell 5.1 and 7.
pub(super) fn for_powershell(agent: &str) -> String {
    format!("try {{ git-agentnote hook --agent {agent} }} catch {{}}; exit 0")
}

/// The line for an agent that runs it in sh, and on Windows in cmd.
///
/// To sh, `\"` is a quote within a string, so the first part is only text for `echo`. To cmd it
/// ends the string, and `rem` hides the second part.
pub(super) fn for_sh_or_cmd(agent: &str) -> String {
    let cmd = format!("git-agentnote hook --agent {agent} 2>nul & exit 0");
    let sh = for_sh(agent);
    format!(r#"echo "\" >nul & {cmd} & rem " >/dev/null; {sh}"#)
}

/// The line for an agent that runs it in sh, and on Windows in PowerShell.
///
/// To sh, `\"` is a quote within a string, so the first part is only text for `echo`. To PowerShell
/// it ends the string, and `<# #>` makes the second part a comment.
pub(super) fn for_sh_or_powershell(agent: &str) -> String {
    let powershell = for_powershell(agent);
    let sh = for_sh(agent);
    format!(r#"echo "\" | Out-Null; {powershell} <# " >/dev/null; {sh} #>"#)
}

/// The line for Windows alone, where the shell may be either.
pub(super) fn for_cmd_or_powershell(agent: &str) -> String {
    format!(r#"cmd /d /c "git-agentnote hook --agent {agent} 2>nul & exit 0""#)
}

/// One plain command, for an agent whose shell is not known, and which may pipe the payload to the
/// line's first command. Git brings its own sh to every system, at the price of two more processes.
pub(super) fn for_any_shell(agent: &str) -> String {
    format!(
        r#"git -c "alias.agentnote-hook=!{}" agentnote-hook"#,
        for_sh(agent)
    )
}

/// How much of a shell line is a program's `hook` command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HookLine {
    /// It does nothing else, so nothing else goes with it when it is removed.
    Whole,
    /// It runs other things too.
    Part,
}

impl HookLine {
    /// Nothing unless `line` runs the `hook` command of one of `programs`. To mention it is not
    /// enough.
    pub fn of(line: &str, programs: &[&str]) -> Option<Self> {
        if programs.contains(&"git-agentnote") && is_for_several_shells(line) {
            return Some(HookLine::Whole);
        }
        let mut has_hook = false;
        let mut extent = HookLine::Whole;
        // The `&` of `2>&1` ends no command.
        for command in line.replace(">&", ">").split([';', '&', '|', '\n']) {
            let words = shell_words::split(command).unwrap_or_else(|_| vec![command.to_owned()]);
            let words: Vec<&str> = words
                .iter()
                .map(String::as_str)
                .skip_while(|word| is_launcher(word))
                .collect();
            match words[..] {
                [program, "hook", ..] if programs.contains(&program_name(program)) => {
                    has_hook = true;
                }
                [] | ["command", "-v", ..] | ["cd" | "exit" | "fi" | "true", ..] => {}
                _ => extent = HookLine::Part,
            }
        }
        has_hook.then_some(extent)
    }
}

/// Whether `line` is the one that we write for sh alone, and so no person's own work.
pub fn is_plain_line(line: &str) -> bool {
    line.rsplit_once("--agent ")
        .is_some_and(|(_, agent)| line == for_sh(agent))
}

/// Whether `line` is one of ours that serves several shells, for whichever agent.
fn is_for_several_shells(line: &str) -> bool {
    let Some((_, rest)) = line.split_once("--agent ") else {
        return false;
    };
    let agent = rest.split([' ', '"']).next().unwrap_or(rest);
    let forms = [for_sh_or_cmd, for_sh_or_powershell, for_any_shell];
    forms.iter().any(|form| line == form(agent))
}

/// Whether `word` can stand before the name of the program that a command runs.
fn is_launcher(word: &str) -> bool {
    ["npx", "bunx", "node", "exec", "env", "if", "then"].contains(&word)
        || word.starts_with('-')
        || word.contains('=')
}

/// `agent-note` for `./bin/agent-note` and for `agent-note@latest`.
fn program_name(word: &str) -> &str {
    let file = word.rsplit(['/', '\\']).next().unwrap_or(word);
    file.split('@').next().unwrap_or(file)
}
