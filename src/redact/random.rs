//! Finds long random strings that nothing names as a secret, and nothing shows to be harmless.
//!
//! Hexadecimal and UUIDs never count here. Talk about code is full of commit ids, digests and
//! request ids, and nothing in such a string tells it from a key.

use super::marks::Finding;
use super::{key_blocks, scan, values};

/// Shorter random strings are mostly the ids of objects.
const SHORTEST: usize = 32;

/// The starts of digests, public keys, certificates, images and the ids that model APIs hand out.
const HARMLESS_STARTS: &str = "sha1- sha256- sha384- sha512- AAAAB3Nza AAAAC3Nza AAAAE2Vj age1 \
    bc1 pk_live_ pk_test_ sb_publishable_ LS0tLS1CRUdJTiBDRVJU LS0tLS1CRUdJTiBQVUJM iVBORw0KGgo \
    /9j/ R0lGOD call_ chatcmpl- msg_ req_ srvtoolu_ toolu_ _ZN _R";

/// Words that say, just before a random string, that it is public.
const HARMLESS_LABELS: &str = "checksum cursor digest etag fingerprint h hash id integrity md \
    nonce pub pubkey public sha sum";

/// Adds the long random strings.
pub fn find(text: &str, findings: &mut Vec<Finding>) {
    let blocks = key_blocks::blocks(text);
    // A `=` within a run follows a name, so it parts runs. As padding, it is added back below.
    for run in scan::runs(text, |byte| scan::is_base64_byte(byte) && byte != b'=') {
        if run.len() < SHORTEST {
            continue;
        }
        let start = scan::after_escape(text, run.start);
        let candidate = &text[start..run.end];
        let next_block = blocks.partition_point(|block| block.span.end <= start);
        let is_in_block = blocks
            .get(next_block)
            .is_some_and(|block| block.span.contains(&start));
        if is_in_block
            || !is_random(candidate)
            || is_harmless(scan::just_before(text, start), candidate)
        {
            continue;
        }
        findings.push(Finding::new(
            start..scan::skip_any(text, run.end, "="),
            "secret",
        ));
    }
}

fn is_random(candidate: &str) -> bool {
    let length = candidate.len();
    let switches = values::switches(candidate);
    let capitals = candidate.bytes().filter(u8::is_ascii_uppercase).count();
    let small = candidate.bytes().filter(u8::is_ascii_lowercase).count();
    if 6 * capitals.min(small) >= length {
        return 5 * switches >= length && values::word_percent(candidate) < 55;
    }
    // In one case it must be a single run, or every path with a digest in it would count.
    let beyond_hex = candidate
        .bytes()
        .filter(|byte| !byte.is_ascii_hexdigit())
        .count();
    candidate.bytes().all(|byte| byte.is_ascii_alphanumeric())
        && 4 * beyond_hex >= length
        && 4 * switches >= length
}

/// Returns whether a random string, or the text `before` it, shows what else it is.
fn is_harmless(before: &str, candidate: &str) -> bool {
    if HARMLESS_STARTS
        .split(' ')
        .any(|start| candidate.starts_with(start))
    {
        return true;
    }
    // A data URI.
    if before.ends_with(";base64,") {
        return true;
    }
    // The path of a URL names a document. A key would be in the query.
    let word = before
        .rsplit([' ', '\n', '\t', '"', '\'', '('])
        .next()
        .unwrap_or(before);
    if (word.contains("://") || candidate.starts_with("//")) && !word.contains(['?', '#']) {
        return true;
    }
    let label = before.trim_end_matches([' ', ':', '=', '"', '\'', '`', '\\']);
    let label = &label[scan::skip_back(label, label.len(), scan::is_word_byte)..];
    scan::parts(label).any(|part| scan::is_one_of(part, HARMLESS_LABELS))
}
