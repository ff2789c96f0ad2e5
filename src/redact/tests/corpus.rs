//! Scores the rules on the texts in `fixtures/redaction`, whose README gives the notation.

use crate::redact::Redactor;

const SECRETS: &str = include_str!("../../../fixtures/redaction/secrets.txt");
const LOOK_ALIKES: &str = include_str!("../../../fixtures/redaction/look-alikes.txt");

/// Each case is filled in this many ways, so that a score does not hang on one lucky string.
const SEEDS: u64 = 20;

/// A source of made-up values that are the same in every run.
pub struct Filler {
    state: u64,
}

impl Filler {
    pub fn new(seed: u64) -> Filler {
        Filler { state: seed }
    }

    /// Returns `template` with its line breaks and random parts filled in.
    pub fn fill(&mut self, template: &str) -> String {
        let template = template
            .replace('⏎', "\n")
            .replace("«»", "")
            .replace("«uuid»", "«h8»-«h4»-4«h3»-a«h3»-«h12»");
        let mut filled = String::new();
        let mut rest = template.as_str();
        while let Some((before, after)) = rest.split_once('«') {
            let (mark, after) = after.split_once('»').unwrap();
            let (alphabet, length) = mark.split_at(1);
            filled.push_str(before);
            for _ in 0..length.parse().unwrap() {
                filled.push(self.pick(alphabet));
            }
            rest = after;
        }
        filled + rest
    }

    fn pick(&mut self, alphabet: &str) -> char {
        const LOWER: &str = "abcdefghijklmnopqrstuvwxyz";
        const UPPER: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
        const DIGITS: &str = "0123456789";
        let letters = match alphabet {
            "a" => [LOWER, UPPER, DIGITS].concat(),
            "b" => [LOWER, UPPER, DIGITS, "+/"].concat(),
            "u" => [LOWER, UPPER, DIGITS, "-_"].concat(),
            "l" => [LOWER, DIGITS].concat(),
            "U" => [UPPER, DIGITS].concat(),
            "h" => [DIGITS, "abcdef"].concat(),
            "H" => [DIGITS, "ABCDEF"].concat(),
            "w" => LOWER.to_owned(),
            "d" => DIGITS.to_owned(),
            _ => panic!("no alphabet is called {alphabet}"),
        };
        // A linear congruential step. Only its high bits are any good.
        self.state = self.state.wrapping_mul(6_364_136_223_846_793_005);
        self.state = self.state.wrapping_add(1_442_695_040_888_963_407);
        char::from(letters.as_bytes()[(self.state >> 33) as usize % letters.len()])
    }
}

/// Returns every case of `file`, filled in with every seed.
fn texts(file: &str) -> Vec<String> {
    let mut texts = Vec::new();
    for seed in 0..SEEDS {
        let mut filler = Filler::new(seed);
        for line in file.lines() {
            if !line.is_empty() && !line.starts_with("## ") {
                texts.push(filler.fill(line));
            }
        }
    }
    texts
}

fn without_brackets(case: &str) -> String {
    case.replace(['⟦', '⟧'], "")
}

/// Returns whether six characters in a row are left of the secret in `case`.
fn leaks(case: &str) -> bool {
    let (_, rest) = case.split_once('⟦').unwrap();
    let (secret, _) = rest.split_once('⟧').unwrap();
    let redacted = Redactor::default().redact(&without_brackets(case));
    (6..=secret.len()).any(|end| redacted.contains(&secret[end - 6..end]))
}

/// Checks that `is_wrong` holds for at most `percent` of the texts of `file`.
fn assert_seldom(file: &str, percent: usize, is_wrong: fn(&str) -> bool) {
    let texts = texts(file);
    assert_eq!(texts.len() as u64, 200 * SEEDS);
    let wrong: Vec<_> = texts.iter().filter(|text| is_wrong(text)).collect();
    for text in &wrong {
        println!("wrong: {text:?}");
    }
    println!("{} of {} are wrong", wrong.len(), texts.len());
    assert!(100 * wrong.len() <= percent * texts.len());
}

#[test]
fn at_least_95_percent_of_secrets_are_removed() {
    assert_seldom(SECRETS, 5, leaks);
}

#[test]
fn at_most_3_percent_of_look_alikes_change() {
    assert_seldom(LOOK_ALIKES, 3, |text| {
        Redactor::default().redact(text) != text
    });
}
