use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use super::{BODY, redact};
use crate::redact::Redactor;

/// What the rules look for, parted by `¦`, and letters of several bytes to fall between them.
const FRAGMENTS: &str = "é¦は¦パスワード¦API_KEY¦password¦token¦key¦ is ¦ as the ¦curl -u¦mysql -p¦echo \
    ¦chpasswd¦://¦**¦a1b2c3d4¦Qm4Tz8Kp2Wv6Hs1N¦ghp_¦eyJ¦12345¦Cookie:¦Authorization:¦Bearer ¦login(\
    ¦kind: Secret\ndata:\n ¦value¦</key>¦</¦<![CDATA[¦-----BEGIN ¦[redacted:secret]¦/home/ada\
    ¦C:\\Users\\ada¦@tcp(¦:thin:¦%2¦\\n¦\\¦\n¦ ¦=¦:¦,¦;¦<¦>¦'¦\"¦@¦/¦~¦.¦-¦|";

fn fragments() -> impl Strategy<Value = String> {
    let fragment = select(FRAGMENTS.split('¦').collect::<Vec<_>>());
    proptest::collection::vec(fragment, 0..60).prop_map(|fragments| fragments.concat())
}

fn config() -> Config {
    Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn token_is_removed_whatever_surrounds_it(before in fragments(), after in fragments()) {
        let redacted = redact(&format!("{before} ghp_{BODY} {after}"));
        prop_assert!(!redacted.contains(BODY));
    }

    #[test]
    fn second_redaction_changes_nothing(text in fragments()) {
        for home in ["/home/ada", r"C:\Users\ada"] {
            let patterns = ["ada.".to_owned()];
            let redactor = Redactor::new(Some(home.as_ref())).with_patterns(&patterns).unwrap();
            let redacted = redactor.redact(&text);
            prop_assert_eq!(redactor.redact(&redacted), redacted);
        }
    }

    #[test]
    fn built_in_rules_settle_before_the_text_is_given_up(text in fragments()) {
        let redacted = redact(&format!("so\n{text}"));
        prop_assert!(redacted.starts_with("so\n"));
    }
}
