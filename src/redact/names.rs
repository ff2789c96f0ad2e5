//! Judges from a name, such as `DB_PASSWORD` or `apiKey`, whether its value is a secret.

use super::scan::{self, is_one_of};

/// What a name says of its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Secrecy {
    /// A secret that a person may have chosen, so that even a plain word can be it.
    Password,
    /// A secret that a service made. Parsers and language models have "tokens" too.
    Token,
    /// Perhaps a secret, if the value looks generated: `key`, `auth`, `session`.
    Possible,
}

/// Words that make a secret of the `key` after them.
const SECRET_KEYS: &str = "access account admin api app application auth client consumer deploy \
    encryption licence license master preshared private secret service shared signing subscription";

/// Words that make something harmless of the `key`, `token` or `signature` after them.
const HARMLESS_QUALIFIERS: &str = "bos cache color continuation eos foreign gpg host idempotency \
    mask object pad page partition primary pub public publishable recv row sort unk";

/// Last words that make a name be *about* a secret: `TOKEN_URL`, `secretName`.
const DESCRIPTIONS: &str = "arn branch checksum commit count digest dir endpoint field file \
    fingerprint hash header id image length name path prefix ref region rev revision sha tag type \
    uri url version";

/// Services whose keys have no shape of their own, and are told only by the name beside them.
const SERVICES: &str = "adafruit adobe airtable algolia alibaba artifactory asana atlassian beamer \
    bintray bitbucket bittrex cloudflare codecov cohere coinbase confluence confluent contentful \
    contribsys datadog discord dnkey droneci dropbox etsy facebook fastly finicity finnhub flickr \
    freshbooks gitter gocardless heroku hubspot intercom jfrog jira kraken kucoin launchdarkly \
    linear linkedin lob looker mailchimp mailgun mapbox mattermost meraki messagebird netlify \
    newrelic newyorktimes nytimes okta plaid privateai rapidapi relic sendbird sentry snyk sonar \
    sourcegraph squarespace sumo sumologic telegram travis twitch twitter typeform xray yandex \
    zendesk";

/// Returns what `name` says of its value, if anything.
pub fn secrecy(name: &str) -> Option<Secrecy> {
    let mut previous = "";
    let mut last = "";
    for part in scan::parts(name) {
        // `PASSWORD_2` is still a password.
        if !part.starts_with(|first: char| first.is_ascii_digit()) {
            previous = last;
            last = part;
        }
    }
    if is_one_of(last, "key token signature") && is_harmless_qualifier(previous) {
        return None;
    }
    if is_password_word(previous, last) {
        return Some(Secrecy::Password);
    }
    if is_token_word(previous, last) {
        return Some(Secrecy::Token);
    }
    if is_one_of(previous, "session") && is_one_of(last, "id") {
        return Some(Secrecy::Possible);
    }
    if scan::parts(name).any(hints_at_secret) && !is_one_of(last, DESCRIPTIONS) {
        return Some(Secrecy::Possible);
    }
    None
}

fn is_password_word(previous: &str, last: &str) -> bool {
    // Alone, or after a word of prose, "pass" is a test's result or a compiler's stage.
    if is_one_of(last, "pass") {
        return !previous.is_empty()
            && !is_one_of(
                previous,
                "first last multi must next one render second should single",
            );
    }
    // The ending is enough, since some names have no separator: `PGPASSWORD`.
    ["password", "passwd", "secret"]
        .iter()
        .any(|ending| scan::ends_with_any_case(last, ending))
        || is_one_of(
            last,
            "keypass passcode passphrase psk pw pwd sshpass storepass",
        )
}

fn is_token_word(previous: &str, last: &str) -> bool {
    scan::ends_with_any_case(last, "token")
        || is_one_of(last, "accesskey apikey privatekey secretkey")
        || (is_one_of(last, "key") && makes_key_secret(previous))
}

fn makes_key_secret(qualifier: &str) -> bool {
    is_one_of(qualifier, SECRET_KEYS) || is_one_of(qualifier, SERVICES)
}

/// Returns whether `qualifier` makes something harmless of a `key` or a `token` after it.
pub fn is_harmless_qualifier(qualifier: &str) -> bool {
    is_one_of(qualifier, HARMLESS_QUALIFIERS)
}

fn hints_at_secret(part: &str) -> bool {
    const HINTS: &str = "appid auth cookie credential credentials creds jsessionid key pass \
        password pat pepper phpsessid salt secret session sessionid sid sig signature token";
    is_one_of(part, HINTS) || is_one_of(part, SERVICES)
}

/// Returns whether `name` is written like an environment variable.
pub fn is_variable(name: &str) -> bool {
    !name.bytes().any(|byte| byte.is_ascii_lowercase())
}
