//! Tells a prompt that only agrees, such as "yes, go ahead", from one that asks for something.

use super::has_no_subject;

/// Words and phrases by which people agree, or choose among what was offered.
const PHRASES: &str = "yes,y,yeah,yep,yup,sure,ok,okay,k,alright,go ahead,go on,go for it,go with,\
    do it,do that,do so,do this,do both,please do,proceed,continue,carry on,sounds good,looks good,\
    lgtm,agreed,approved,make it so,ship it,implement it,implement that,implement the plan,apply it,\
    option,first one,second one,third one,the former,the latter,\
    ja,genau,mach das,weiter,oui,d accord,vas y,allez y,sí,si,vale,dale,adelante,hazlo,sim,va bene,\
    да,давай,хорошо,продолжай";
/// The same in scripts that put no spaces around a word, the longer of two that overlap first.
const UNSPACED: &str = "お願い,おねがい,はい,うん,了解,進めて,続けて,それで,やって,どうぞ,\
    好的,可以,是的,继续,同意,好,진행해,좋아,그래,네,응";
/// A prompt with more words than this says something of its own, however common they are.
const MOST_WORDS: usize = 10;

/// Whether `prompt` agrees to what was just said, and names no subject of its own.
///
/// "fix the tests" has only common words too, and is no agreement.
pub fn is_assent(prompt: &str) -> bool {
    let words: Vec<String> = prompt
        .split(|letter: char| !letter.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .take(MOST_WORDS + 1)
        .map(str::to_lowercase)
        .collect();
    match &words[..] {
        // A thumb, or nothing at all.
        [] => return !prompt.trim().is_empty(),
        // The number or the letter of a choice.
        [only] if only.len() == 1 => return true,
        _ if words.len() > MOST_WORDS => return false,
        _ => {}
    }
    let spaced = format!(" {} ", words.join(" "));
    let mut rest = spaced.clone();
    for phrase in PHRASES.split(',') {
        rest = rest.replace(&format!(" {phrase} "), " ");
    }
    for phrase in UNSPACED.split(',') {
        rest = rest.replace(phrase, " ");
    }
    rest != spaced && (rest.trim().is_empty() || has_no_subject(&rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agreeing_is_known_in_several_languages() {
        for prompt in [
            "yes go ahead",
            "OK, do it!",
            "Sounds good, thanks",
            "the second one please",
            "2",
            "👍",
            "Ja, mach das",
            "はい、お願いします",
            "好的，继续",
        ] {
            assert!(is_assent(prompt), "{prompt}");
        }
    }

    #[test]
    fn a_request_is_no_agreement() {
        for prompt in [
            "",
            "fix the tests",
            "yes, and cache the tokens in Redis",
            "add an option for the timeout",
            "リトライを追加してください",
        ] {
            assert!(!is_assent(prompt), "{prompt}");
        }
    }
}
