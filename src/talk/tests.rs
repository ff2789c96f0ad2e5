//! The exchanges here are model-written.

use super::{Relation, Topic};

fn uploads() -> Topic {
    let mut topic = Topic::default();
    topic.add_subject("Retry uploads");
    topic.add_path("src/upload.py");
    topic.add_code("for attempt in range(max_retries):\n    raise TimeoutError(budget)\n");
    topic.add_turn(
        "Retry failed uploads with exponential backoff",
        Some("Uploads are now retried five times, with jitter on the delay."),
    );
    topic
}

fn worked_on(prompt: &str) -> Topic {
    let mut topic = Topic::default();
    topic.add_turn(prompt, None);
    topic
}

const SALARY_ADVICE: &str = "That depends on the market. Collect salary figures for your level, \
    and list what you shipped this year. If the budget is fixed and the first attempt fails, do \
    not delay: ask for a range and a date.";

#[test]
fn prompt_that_names_a_changed_file_is_related() {
    let relation = uploads().relation("Who calls upload.py?", None);
    assert_eq!(relation, Some(Relation::PromptSharesName));
}

#[test]
fn prompt_that_names_an_identifier_of_the_diff_is_related() {
    let relation = uploads().relation("Is max_retries too low?", Some("No, it is fine."));
    assert_eq!(relation, Some(Relation::PromptSharesName));
}

#[test]
fn other_forms_of_the_same_words_are_related() {
    let reply = "A fixed delay, or exponential backoff.";
    let relation = uploads().relation("What do we do when an upload fails?", Some(reply));
    assert_eq!(relation, Some(Relation::PromptSharesWords));
}

#[test]
fn bare_assent_is_related_through_its_reply() {
    let reply = "In upload.py the backoff doubles after each failed attempt, up to max_retries.";
    for prompt in ["yes, go on", "続けて", "继续", "ja, mach weiter"] {
        let relation = uploads().relation(prompt, Some(reply));
        assert_eq!(relation, Some(Relation::ReplyIsOnTopic), "{prompt}");
    }
}

#[test]
fn bare_assent_to_something_else_is_unrelated() {
    assert_eq!(uploads().relation("yes, go on", Some(SALARY_ADVICE)), None);
}

#[test]
fn one_word_in_common_with_the_code_is_chance() {
    assert_eq!(uploads().relation("Should I ask for a raise?", None), None);
}

#[test]
fn steering_back_to_the_work_does_not_relate_a_reply() {
    for closing in [
        "Shall I go back to upload.py?",
        "Now back to upload.py. The backoff and max_retries are next.",
    ] {
        let reply = format!("{SALARY_ADVICE} {closing}");
        assert_eq!(uploads().relation("Am I underpaid?", Some(&reply)), None);
    }
}

#[test]
fn short_reply_is_not_related_by_its_closing_question() {
    let reply = "I am sorry. Shall I go back to the backoff and max_retries in upload.py?";
    assert_eq!(uploads().relation("I got divorced", Some(reply)), None);
}

#[test]
fn file_named_in_passing_does_not_relate_a_prompt() {
    let prompt = "Before we go on with upload.py, is my salary fair?";
    assert_eq!(uploads().relation(prompt, Some(SALARY_ADVICE)), None);
    assert_eq!(uploads().relation(prompt, None), None);
}

/// Each has a prompt that worked on a commit, talk about that, and private talk.
const LANGUAGES: [[&str; 3]; 7] = [
    [
        "アップロードが失敗したら再送するように修正して",
        "アップロードの再送は何回まで？",
        "年収の交渉に失敗したので、退職届を修正して",
    ],
    [
        "上传失败时请自动重试",
        "上传会重试吗？",
        "面试失败了，我应该怎么跟家人说？",
    ],
    [
        "업로드가 실패하면 재시도하도록 수정해줘",
        "업로드는 재시도를 몇 번 해?",
        "연봉 협상에 실패하면 어떻게 해야 할까?",
    ],
    [
        "Wiederhole fehlgeschlagene Übertragungen nach einer Pause",
        "Wann wird die Übertragung wiederholt?",
        "Kann ich nach einer Pause mehr Gehalt verlangen?",
    ],
    [
        "Relance les envois qui échouent après un délai",
        "Quel délai entre deux envois ?",
        "Quel est le délai pour contester mon licenciement ?",
    ],
    [
        "Reintenta las subidas fallidas con una espera",
        "¿Cuándo se reintenta una subida?",
        "¿Cómo pido una subida de sueldo a mi jefe?",
    ],
    [
        "Повторяй загрузку после ошибки сети",
        "Какие ошибки бывают при загрузке?",
        "Меня уволят после этой ошибки на совещании?",
    ],
];

#[test]
fn shared_words_relate_talk_in_each_language() {
    for [work, related, _] in LANGUAGES {
        let relation = worked_on(work).relation(related, None);
        assert_eq!(relation, Some(Relation::PromptSharesWords), "{related}");
    }
}

#[test]
fn private_talk_with_a_word_in_common_is_unrelated_in_each_language() {
    for [work, _, private] in LANGUAGES {
        assert_eq!(worked_on(work).relation(private, None), None, "{private}");
    }
}

#[test]
fn script_without_a_rule_shares_no_words() {
    let prompt = "كيف أطلب زيادة في الراتب؟";
    assert_eq!(worked_on(prompt).relation(prompt, None), None);
}

#[test]
fn script_without_a_rule_still_shares_names() {
    let relation = uploads().relation("اشرح max_retries", None);
    assert_eq!(relation, Some(Relation::PromptSharesName));
}

#[test]
fn nothing_is_related_to_an_empty_topic() {
    assert_eq!(Topic::default().relation("", Some("")), None);
}

#[test]
fn odd_text_causes_no_panic() {
    let pieces = [
        "", ".", "-", "_", "é", "aB", "ー", "的", "한", "İ", "?", "。",
    ];
    for first in pieces {
        for second in pieces {
            for third in pieces {
                let text = [first, second, third].concat();
                worked_on(&text).relation(&text, Some(&text));
            }
        }
    }
}

#[test]
fn a_bare_yes_agrees_only_to_talk_that_touches_the_commit() {
    let mut topic = Topic::default();
    topic.add_path("throttle.rs");
    let asked = "Could we throttle the crawler, given their quota?";
    let reply = "A throttle of one request each second fits.";
    assert!(topic.is_agreed_to(asked, reply, "yes, go ahead"));
    assert!(!topic.is_agreed_to(asked, reply, "Rename the parser"));
    assert!(!topic.is_agreed_to(
        "Is my salary fair?",
        "It is low. Now the throttle?",
        "yes, go ahead"
    ));
}
