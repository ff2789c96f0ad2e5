mod corpus;
mod home;
mod patterns;
mod properties;

use super::Redactor;
use super::providers::{self, Alphabet, Shape};
use corpus::Filler;

/// The tests put this in place of `@@`, so that no scanner takes this file for a leak.
const BODY: &str = "Qm4Tz8Kp2Wv6Hs1Nd5Yb9Lc3Rf7Jg0Xa4Ue8";

fn redact(text: &str) -> String {
    Redactor::new(Some("/home/ada".as_ref())).redact(text)
}

/// Checks that the secret in place of `@@` is replaced, and that nothing else is.
fn assert_only_secret_goes(template: &str, secret: &str) {
    let redacted = redact(&template.replace("@@", secret))
        .replace("[redacted:password]", "@@")
        .replace("[redacted:secret]", "@@");
    assert_eq!(redacted, template);
}

#[test]
fn secrets_are_replaced_by_their_kind() {
    for (text, expected) in [
        ("use ghp_@@.", "use [redacted:github-token]."),
        (
            "キーはsk-ant-api03-@@です",
            "キーは[redacted:anthropic-key]です",
        ),
        ("log\\nglpat-@@", "log\\n[redacted:gitlab-token]"),
        ("eyJ@@.eyJ@@.@@ expired", "[redacted:jwt] expired"),
        (
            "postgres://app:p@ss@db.example/x",
            "postgres://app:[redacted:password]@db.example/x",
        ),
        (
            "-H 'Authorization: Bearer @@'",
            "-H 'Authorization: Bearer [redacted:authorization]'",
        ),
        (
            "export APP_SECRET=swordfish now",
            "export APP_SECRET=[redacted:secret] now",
        ),
        (
            "GITHUB_TOKEN=ghp_@@",
            "GITHUB_TOKEN=[redacted:github-token]",
        ),
        (
            "AWS_SECRET_ACCESS_KEY = a/@@",
            "AWS_SECRET_ACCESS_KEY = [redacted:secret]",
        ),
        (
            r#"{"apiKey": "open sesame"}"#,
            r#"{"apiKey": "[redacted:secret]"}"#,
        ),
        ("password: hunter22", "password: [redacted:secret]"),
        (
            "login --password @@ -v",
            "login --password [redacted:secret] -v",
        ),
        (
            "/x?access_token=@@&page=2",
            "/x?access_token=[redacted:secret]&page=2",
        ),
        (
            "a\n-----BEGIN RSA PRIVATE KEY-----\n@@\n-----END RSA PRIVATE KEY-----\nb",
            "a\n[redacted:private-key]\nb",
        ),
        (
            "-----BEGIN PRIVATE KEY-----\n@@\nis it valid?",
            "[redacted:private-key]is it valid?",
        ),
    ] {
        assert_eq!(redact(&text.replace("@@", BODY)), expected);
    }
}

#[test]
fn named_secret_is_found_however_it_is_written() {
    for (text, secret) in [
        ("POSTGRES_PASSWORD: @@\n  POSTGRES_DB: app", "opensesame"),
        ("DB_PASSWORD = @@", "correcthorse"),
        ("spring.datasource.password=@@", "Open!Sesame"),
        ("Server=db;Password=@@;Pooling=true", "Open!Sesame"),
        ("DB_PASSWORD=@@; run", "aB3;x9,Qm2"),
        ("DB_PASSWORD=@@", "Xk9(mQ2vLp"),
        ("DB_PASSWORD=@@", "Open.Sesame9"),
        ("const apiKey: string = \"@@\";", BODY),
        ("const API_KEY: &'static str = \"@@\";", BODY),
        ("token: str | None = '@@'", BODY),
        ("**Password:** @@", BODY),
        ("- **API key**: `@@`", BODY),
        ("DB_PASSWORD_PROD=@@ APP_KEY=@@", BODY),
        ("define('DB_PASSWORD', '@@');", BODY),
        ("ENV DB_PASSWORD @@", BODY),
        ("<password>@@</password>", BODY),
        ("curl -u admin:@@ https://example.com", BODY),
        ("postgres://app:@@@db.example/app", "Xk9/mQ2vLp"),
    ] {
        assert_only_secret_goes(text, secret);
    }
}

#[test]
fn command_keeps_all_but_its_password() {
    for text in [
        "mysql -u root -p@@ shop",
        "sshpass -p '@@' ssh -p 2222 pi@box",
        "curl -X POST \\\n  -u ada:@@ https://example.com",
        "echo @@ | docker login -u ada --password-stdin",
        "htpasswd -b .htpasswd ada @@",
    ] {
        assert_only_secret_goes(text, "swordfish");
    }
}

#[test]
fn sentence_keeps_all_but_its_password() {
    for text in [
        "the password for staging is @@, thanks",
        "パスワードは@@です",
        "Пароль: @@",
    ] {
        assert_only_secret_goes(text, "Winter2024");
    }
}

#[test]
fn kubernetes_secret_loses_only_its_data() {
    let text = "data:\n  url: @@\nkind: Secret\nmetadata:\n  name: db\n---\ndata:\n  zone: west\n";
    assert_only_secret_goes(text, "swordfish");
}

#[test]
fn very_long_secret_is_removed_to_its_end() {
    assert_only_secret_goes("DB_PASSWORD=@@ run", &"swordfish".repeat(2000));
}

#[test]
fn every_row_of_the_provider_table_finds_its_token() {
    let mut filler = Filler::new(1);
    for row in providers::TABLE.lines() {
        if row.is_empty() || row.starts_with('#') {
            continue;
        }
        let shape = Shape::parse(row).unwrap();
        let alphabet = match shape.alphabet {
            Alphabet::Hex => 'h',
            Alphabet::Upper => 'U',
            _ => 'a',
        };
        let body = filler.fill(&format!("«{alphabet}{}»", shape.least));
        let redacted = redact(&format!("use {}{body}.", shape.prefix));
        assert_eq!(redacted, format!("use [redacted:{}].", shape.kind), "{row}");
    }
}

#[test]
fn ids_paths_and_code_are_kept() {
    for text in [
        "revert 4be91d0c5a7e3f2b8d6c1a9e0f4b7d2c5a8e1f3b",
        "session 6f1c0c1e-8d0a-4a53-9a57-0b6d0f7e2c11",
        "src/components/task-list/sk-spinner-container-large/index.test.tsx",
        "token = next_token()",
        "let token = self.tokens[0]; password: String, secret == other1234",
        "API_TOKEN=$TOKEN and DB_PASSWORD=${DB_PASSWORD} and SECRET_KEY = os.environ['KEY']",
        "max_tokens=4096, npm_config_registry_timeout_milliseconds",
        "https://example.com:8080/a@b and ssh://git@example.com/x",
        "Authorization: required for all routes",
        "the first pass: 12abc34de",
        "connect(\n  password=password\n)\nlogin(\n  token=access_token\n)",
        "API_KEY=load_key() TOKEN=settings.TOKEN SECRET=os.environ['S3']",
        "TOKEN_URL=https://auth.example/v2/token KEY_FILE=/etc/ssl/2024.pem PASSWORD_MIN_LENGTH=12",
        "required = ['DB_PASSWORD', 'S3_BUCKET_NAME'], and DB_PASSWORD is missing",
        "password: String!\ntoken: Option<String> = None\nAPI_TOKEN: string",
        "docker run -u 1000:1000 app && git push -u origin main:release",
        "http://localhost:$PORT/v2/users/@me and http://[::1]:8080/v2/users/@me",
    ] {
        assert_eq!(redact(text), text);
    }
}
