//! What a backslash means in each place where a command can have one.

/// Where text stands in a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Quoting {
    Unquoted,
    DoubleQuoted,
    /// In a here-document whose delimiter has no quotes.
    HereDocument,
}

/// Removes the backslashes that the shell removes.
pub(super) fn as_the_shell(text: &str, quoting: Quoting) -> String {
    let mut result = String::with_capacity(text.len());
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        if character != '\\' {
            result.push(character);
            continue;
        }
        match characters.next() {
            Some('\n') => {}
            Some(next @ ('$' | '`' | '\\')) => result.push(next),
            Some('"') if quoting == Quoting::DoubleQuoted => result.push('"'),
            Some(next) if quoting == Quoting::Unquoted => result.push(next),
            next => {
                result.push('\\');
                result.extend(next);
            }
        }
    }
    result
}

/// Reads escapes as `printf` and `echo -e` do. Returns `None` for a rare one, such as `\033`.
pub(super) fn as_printf(text: &str) -> Option<String> {
    let mut result = String::with_capacity(text.len());
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        if character != '\\' {
            result.push(character);
            continue;
        }
        result.push(match characters.next()? {
            'n' => '\n',
            't' => '\t',
            'r' => '\r',
            '\\' => '\\',
            _ => return None,
        });
    }
    Some(result)
}

/// Guesses at the text that a string in some other language stands for, to search in it.
///
/// `\"` and `\/` lose their backslash. An escaped letter or digit, such as `\n` or sed's `\1`,
/// becomes a line break, so that it does not stick to the word after it.
pub(super) fn loosely(text: &str) -> String {
    let mut result = String::with_capacity(text.len());
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        if character != '\\' {
            result.push(character);
            continue;
        }
        match characters.next() {
            Some('t') => result.push('\t'),
            Some(next) if next.is_ascii_alphanumeric() => result.push('\n'),
            next => result.extend(next),
        }
    }
    result
}
