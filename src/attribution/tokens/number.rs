//! Reads a number, and spells it in one way.

use std::borrow::Cow;

use crate::attribution::text::{is_word_byte, word_length};

/// The length and the standard spelling of the number that `bytes` starts with, if formatters
/// spell it in several ways: `0XFF` is `0xff`, `.50` is `0.5`, and `1E+5` is `1e5`.
///
/// `1.0` stays apart from `1`, since many languages tell them apart.
pub(super) fn respelled(bytes: &[u8]) -> Option<(usize, Cow<'_, [u8]>)> {
    if let [b'0', b'x' | b'X' | b'b' | b'B' | b'o' | b'O', ..] = bytes {
        let length = word_length(bytes);
        return Some((length, bytes[..length].to_ascii_lowercase().into()));
    }

    let (whole, mut rest) = split_digits(bytes);
    let mut fraction = None;
    if let [b'.', after @ ..] = rest
        && after.first().is_some_and(u8::is_ascii_digit)
    {
        let (digits, after) = split_digits(after);
        fraction = Some(digits);
        rest = after;
    }
    let exponent = split_exponent(&mut rest);
    // A version such as `1.10.2`, or a length such as `1.50em`, is left as it is.
    let goes_on = match rest {
        [b'.', next, ..] => next.is_ascii_digit(),
        [next, ..] => is_word_byte(*next),
        [] => false,
    };
    if goes_on || (fraction.is_none() && exponent.is_none()) {
        return None;
    }

    let mut spelling = if whole.is_empty() {
        vec![b'0']
    } else {
        whole.to_vec()
    };
    if let Some(mut digits) = fraction {
        while let [start @ .., b'0'] = digits
            && !start.is_empty()
        {
            digits = start;
        }
        spelling.push(b'.');
        spelling.extend_from_slice(digits);
    }
    if let Some(exponent) = exponent {
        spelling.push(b'e');
        spelling.extend_from_slice(exponent);
    }
    Some((bytes.len() - rest.len(), spelling.into()))
}

/// Takes an exponent off the start of `rest`, and returns its digits with any minus sign.
fn split_exponent<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let [b'e' | b'E', signed @ ..] = *rest else {
        return None;
    };
    let signed = signed.strip_prefix(b"+").unwrap_or(signed);
    let (digits, after) = split_digits(signed.strip_prefix(b"-").unwrap_or(signed));
    if digits.is_empty() {
        return None;
    }
    *rest = after;
    Some(&signed[..signed.len() - after.len()])
}

fn split_digits(bytes: &[u8]) -> (&[u8], &[u8]) {
    bytes.split_at(
        bytes
            .iter()
            .take_while(|byte| byte.is_ascii_digit())
            .count(),
    )
}
