//! Numbers and text as people read them.

/// A share in percent, as a bar of `cells`.
pub fn bar(percent: u32, cells: usize) -> String {
    let full = ((percent.min(100) as usize * cells + 50) / 100).max(usize::from(percent > 0));
    "█".repeat(full) + &"░".repeat(cells - full)
}

/// `1 line`, `2 lines`.
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);
    format!(
        "{} {noun}{}",
        grouped(number),
        if number == 1 { "" } else { "s" }
    )
}

/// `12,345`.
pub fn grouped(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// `950`, `12.3k`, `4.5M`.
pub fn rounded(number: u64) -> String {
    match number {
        ..1_000 => number.to_string(),
        1_000..999_950 => format!("{:.1}k", number as f64 / 1e3),
        999_950..999_950_000 => format!("{:.1}M", number as f64 / 1e6),
        _ => format!("{:.1}G", number as f64 / 1e9),
    }
}

/// `45s`, `12m`, `3h05m`, `2d`.
pub fn span(seconds: i64) -> String {
    match seconds {
        ..60 => format!("{}s", seconds.max(0)),
        60..3_600 => format!("{}m", seconds / 60),
        3_600..172_800 => format!("{}h{:02}m", seconds / 3_600, seconds / 60 % 60),
        _ => format!("{}d", seconds / 86_400),
    }
}

/// `text`, or its first `limit` characters and an ellipsis.
pub fn shortened(text: &str, limit: usize) -> String {
    let text = text.trim();
    text.char_indices()
        .nth(limit)
        .map_or(text.to_owned(), |(end, _)| {
            format!("{}…", text[..end].trim_end())
        })
}

/// The same, on one line.
pub fn one_line(text: &str, limit: usize) -> String {
    let words: Vec<&str> = text
        .split_whitespace()
        .take(limit.saturating_add(1))
        .collect();
    shortened(&words.join(" "), limit)
}

/// Controls, and the marks that make text read in another order than it has.
pub fn is_harmful(c: char) -> bool {
    (c.is_control() && c != '\t') || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` without those. A line ending is one of them.
pub fn harmless(text: &str) -> std::borrow::Cow<'_, str> {
    if text.contains(is_harmful) {
        text.replace(is_harmful, "\u{fffd}").into()
    } else {
        text.into()
    }
}
