//! `echo` and `printf`, which print text that the command spells out.

use super::call::Call;
use crate::shell::escapes;
use crate::shell::stream::Stream;
use crate::shell::word::{Value, Word};

/// `printf` repeats its format for each argument. Longer output is not worked out.
const MAX_OUTPUT_BYTES: usize = 1 << 20;

pub(super) fn echo(args: &[Word]) -> Stream {
    let option_count = args.iter().take_while(|word| is_echo_option(word)).count();
    let (options, operands) = args.split_at(option_count);
    let mut line = joined(operands);
    if options.iter().any(|option| option.text.contains('e')) {
        match escapes::as_printf(&line.text) {
            Some(text) => line.text = text,
            None => line.value = line.value.max(Value::Unknown),
        }
    } else if escapes::as_printf(&line.text).is_some_and(|text| text != line.text) {
        // zsh and dash read `\n` without being asked, and bash does not.
        line.value = line.value.max(Value::Unknown);
    }
    if !options.iter().any(|option| option.text.contains('n')) {
        line.text.push('\n');
    }
    Stream::from_word(&line)
}

fn is_echo_option(word: &Word) -> bool {
    word.text.strip_prefix('-').is_some_and(|letters| {
        !letters.is_empty() && letters.chars().all(|letter| "neE".contains(letter))
    })
}

pub(super) fn printf(call: &mut Call<'_>) -> Stream {
    let args = match call.args.split_first() {
        Some((first, rest)) if first.text == "--" => rest,
        // It sets a variable, which the walk would go on using with its old value.
        Some((first, _)) if first.text == "-v" => return call.may_write_anything(),
        _ => call.args,
    };
    if let Some((format, values)) = args.split_first()
        && args.iter().all(Word::is_exact)
        && let Some(text) = formatted(&format.text, values)
    {
        return Stream::literal(&text);
    }
    Stream::from_word(&joined(args)).filtered()
}

/// What `printf` prints, if `format` has no conversion but `%s`, `%d` and `%%`.
fn formatted(format: &str, values: &[Word]) -> Option<String> {
    let format = escapes::as_printf(format)?;
    let mut output = String::new();
    let mut values = values.iter();
    loop {
        let unused = values.len();
        let mut characters = format.chars();
        while let Some(character) = characters.next() {
            if character != '%' {
                output.push(character);
                continue;
            }
            match characters.next()? {
                '%' => output.push('%'),
                's' | 'd' => output.extend(values.next().map(|word| word.text.as_str())),
                _ => return None,
            }
        }
        if values.len() == 0 || values.len() == unused {
            return Some(output);
        }
        if output.len() > MAX_OUTPUT_BYTES {
            return None;
        }
    }
}

/// The words with a space between them, as `echo` and `eval` take them.
pub(in crate::shell) fn joined(words: &[Word]) -> Word {
    let texts: Vec<&str> = words.iter().map(|word| word.text.as_str()).collect();
    let value = words.iter().map(|word| word.value).max();
    Word::new(texts.join(" "), value.unwrap_or(Value::Exact))
}
