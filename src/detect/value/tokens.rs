//! The tokens that services issue, by their published prefixes.
//!
//! A prefix and a least length decide, not an exact format: services lengthen their tokens often.

use crate::detect::text::{Text, is_any};
use crate::detect::{Finding, Kind, Match};

pub const SHORTEST_BODY: usize = 16;

/// Room for a header that holds a certificate.
const LONGEST_JWT_HEADER: usize = 2048;

struct Token {
    service: &'static str,
    /// Separated by spaces. Each has three bytes or more.
    prefixes: &'static str,
    /// The least length after the prefix.
    length: usize,
    /// What the body has besides letters and digits.
    symbols: &'static str,
    /// The first byte of its prefixes, or zero if they differ.
    initial: u8,
}

const fn token(
    service: &'static str,
    prefixes: &'static str,
    length: usize,
    symbols: &'static str,
) -> Token {
    let bytes = prefixes.as_bytes();
    let (mut initial, mut index) = (bytes[0], 1);
    while index < bytes.len() {
        if bytes[index - 1] == b' ' && bytes[index] != initial {
            initial = 0;
        }
        index += 1;
    }
    Token {
        service,
        prefixes,
        length,
        symbols,
        initial,
    }
}

const TOKENS: &[Token] = &[
    token("1Password", "ops_eyJ", 40, "+/=_-"),
    token("Adobe", "p8e-", 32, "_-"),
    token("age", "AGE-SECRET-KEY-1", 58, ""),
    token("Airtable", "pat", 79, "."),
    token("Alibaba Cloud", "LTAI", 16, ""),
    token("Anthropic", "sk-ant-", 30, "_-"),
    token("Atlassian", "ATATT3 ATCTT3 ATBB", 28, "_-="),
    token("AWS", "AKIA ASIA ABIA ACCA", 16, ""),
    token("AWS Bedrock", "ABSK", 100, "+/="),
    token("Brevo", "xkeysib- xsmtpsib-", 64, "-"),
    token("Buildkite", "bkua_ bkct_", 30, "_."),
    token("CircleCI", "CCIPAT_ CCIPRJ_", 40, "_"),
    token("Clojars", "CLOJARS_", 60, ""),
    token("Databricks", "dapi", 32, "-"),
    token("DigitalOcean", "dop_v1_ doo_v1_ dor_v1_", 64, ""),
    token("Docker Hub", "dckr_pat_ dckr_oat_", 24, "_-"),
    token("Doppler", "dp.pt. dp.st. dp.ct. dp.sa.", 40, "._-"),
    // As Kubernetes stores one: the header of a PEM private key, in base64.
    token(
        "encoded private key",
        "LS0tLS1CRUdJTiBQUklWQVRF LS0tLS1CRUdJTiBSU0EgUFJJVkFU LS0tLS1CRUdJTiBFQyBQUklWQVRF LS0tLS1CRUdJTiBPUEVOU1NIIFBS",
        24,
        "+/=",
    ),
    token("Dropbox", "sl.", 120, "._-"),
    token("Dynatrace", "dt0c01. dt0s01.", 80, "."),
    token("Figma", "figd_ figu_", 36, "_-"),
    token("Fly.io", "fo1_ fm1r_ fm2_", 40, "+/=_-"),
    token("GitHub", "ghp_ gho_ ghu_ ghs_ ghr_", 30, ""),
    token("GitHub", "github_pat_", 40, "_"),
    token(
        "GitLab",
        "glpat- gldt- glrt- glptt- glcbt- glsoat- gloas- glft- glagent- GR1348941",
        20,
        "._-",
    ),
    token("Google", "AIza", 30, "_-"),
    token("Google", "ya29. GOCSPX-", 24, "._-"),
    token("Grafana", "glsa_ glc_", 32, "+/=_"),
    token("Groq", "gsk_", 40, ""),
    token("Heroku", "HRKU-", 36, "_-"),
    token("HubSpot", "pat-na1- pat-na2- pat-eu1-", 36, "-"),
    token("Hugging Face", "hf_ api_org_", 30, ""),
    token("JFrog", "AKCp cmVmdGtu", 50, ""),
    token("LangSmith", "lsv2_pt_ lsv2_sk_", 32, "_"),
    token("Linear", "lin_api_ lin_oauth_", 32, ""),
    token("Mailgun", "key-", 32, ""),
    token("Mapbox", "sk.eyJ", 50, "._-"),
    token("Meta", "EAA", 90, ""),
    token("Neon", "napi_", 48, ""),
    token("Netlify", "nfp_ nfc_", 32, ""),
    token("New Relic", "NRAK- NRII- NRAA-", 27, "_-"),
    token("Notion", "ntn_ secret_", 40, ""),
    token("npm", "npm_", 30, ""),
    token("NuGet", "oy2", 43, ""),
    token("OpenAI", "sk-proj- sk-svcacct- sk-admin-", 20, "_-"),
    token("OpenAI", "sk-", 32, ""),
    token("OpenRouter", "sk-or-v1-", 48, ""),
    token("Perplexity", "pplx-", 40, ""),
    token("Pinecone", "pcsk_", 48, "_"),
    token(
        "PlanetScale",
        "pscale_tkn_ pscale_pw_ pscale_oauth_",
        32,
        "_-.",
    ),
    token("PostHog", "phx_", 40, ""),
    token("Postman", "PMAK-", 50, "-"),
    token("Pulumi", "pul-", 40, ""),
    token("PyPI", "pypi-AgE", 40, "_-"),
    token("Razorpay", "rzp_live_ rzp_test_", 14, ""),
    token("Render", "rnd_", 24, ""),
    token("Replicate", "r8_", 36, ""),
    token("Resend", "re_", 32, "_"),
    token("RubyGems", "rubygems_", 48, ""),
    token("SendGrid", "SG.", 60, "._-"),
    token("Sentry", "sntrys_ sntryu_", 40, "+/=_"),
    token("Shopify", "shpat_ shpca_ shppa_ shpss_", 32, ""),
    token(
        "Slack",
        "xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xoxe. xoxc- xoxd- xapp-",
        20,
        ".-",
    ),
    token("Slack", "hooks.slack.com/services/", 30, "/"),
    token("Discord", "discord.com/api/webhooks/", 60, "/_-"),
    token("SonarQube", "squ_ sqp_ sqa_", 40, ""),
    token("Square", "sq0atp- sq0csp-", 22, "_-"),
    token("Square", "EAAA", 56, "_-"),
    token(
        "Stripe",
        "sk_live_ sk_test_ rk_live_ rk_test_ whsec_",
        16,
        "",
    ),
    token("Supabase", "sbp_ sb_secret_", 30, "_-"),
    token("Tailscale", "tskey-", 30, "-"),
    token("Vault", "hvs. hvb. hvr.", 24, "_-"),
    token("Vercel", "vcp_ vck_ vci_", 24, ""),
    token("xAI", "xai-", 60, ""),
    token("Yandex Cloud", "AQVN y0_ YCAJE", 20, "_-"),
    token("JWT", "eyJ", 24, "._-"),
];

const fn filter_bit(bytes: [u8; 3]) -> usize {
    (u32::from_le_bytes([bytes[0], bytes[1], bytes[2], 0]).wrapping_mul(0x9e37_79b1) >> 18) as usize
}

/// Whether any prefix opens with some three bytes. It turns away all but one word in a hundred.
static OPENINGS: [u64; 256] = {
    let mut bits = [0; 256];
    let mut row = 0;
    while row < TOKENS.len() {
        let prefixes = TOKENS[row].prefixes.as_bytes();
        let mut index = 0;
        while index < prefixes.len() {
            if index == 0 || prefixes[index - 1] == b' ' {
                let bit = filter_bit([prefixes[index], prefixes[index + 1], prefixes[index + 2]]);
                bits[bit / 64] |= 1 << (bit % 64);
            }
            index += 1;
        }
        row += 1;
    }
    bits
};

/// The token that starts at `start`.
#[inline]
pub fn at(text: &[u8], start: usize) -> Option<Match> {
    let opening = text[start..].first_chunk::<{ SHORTEST_BODY + 3 }>()?;
    let bit = filter_bit([opening[0], opening[1], opening[2]]);
    if OPENINGS[bit / 64] >> (bit % 64) & 1 == 0 && !opening.starts_with(b"SK") {
        return None;
    }
    // Most words that open like a token end long before one would.
    if !opening.iter().all(|&byte| is_inside(byte, "._-+/=")) {
        return None;
    }
    let (end, service) = TOKENS
        .iter()
        .filter(|token| token.initial == opening[0] || token.initial == 0)
        .find_map(|token| Some((token.end(text, start)?, token.service)))
        .or_else(|| twilio(text, start))?;
    Some(Match::certain(
        start,
        end,
        Finding::new(Kind::AuthToken, service),
    ))
}

#[inline]
fn is_inside(byte: u8, symbols: &str) -> bool {
    byte.is_ascii_alphanumeric() || is_any(byte, symbols.as_bytes())
}

impl Token {
    fn end(&self, text: &[u8], start: usize) -> Option<usize> {
        let mut prefixes = self.prefixes.as_bytes().split(|&byte| byte == b' ');
        let body = start + prefixes.find(|prefix| text.has_at(start, prefix))?.len();
        // The least length decides, so that a near miss costs no more than that.
        let least = text
            .get(body..body + self.length)
            .filter(|least| least.iter().all(|&byte| is_inside(byte, self.symbols)))?;
        // An identifier of words has few capitals, and no long stretch with digits in it.
        let capitals = least
            .iter()
            .filter(|byte| byte.is_ascii_uppercase())
            .count();
        let is_shouted = !least.iter().any(u8::is_ascii_lowercase) && least.contains(&b'_');
        let mut stretches = least.split(|byte| !byte.is_ascii_alphanumeric());
        if (capitals * 8 < least.len() || is_shouted)
            && !stretches.any(|stretch| stretch.len() >= 7 && stretch.digit_count() > 0)
        {
            return None;
        }
        let is_whole = match self.service {
            // Without its dots, a JWT's prefix is that of any JSON in Base64, such as a page cursor.
            "JWT" => {
                let near = &text[..text.len().min(body + LONGEST_JWT_HEADER)];
                let dot = near.skip(body, |byte| is_inside(byte, "_-"));
                near.at(dot) == b'.' && near.at(dot + 1) > b' '
            }
            "AWS" => {
                !text.at(body + self.length).is_ascii_alphanumeric()
                    && !least.iter().any(u8::is_ascii_lowercase)
            }
            "Airtable" => least[14] == b'.',
            _ => true,
        };
        is_whole.then(|| {
            let end = text.skip(body + self.length, |byte| is_inside(byte, self.symbols));
            text.skip_back(end, 1, |byte| byte == b'.')
        })
    }
}

fn twilio(text: &[u8], start: usize) -> Option<(usize, &'static str)> {
    let end = text[..text.len().min(start + 35)].skip(start + 2, |byte| byte.is_ascii_hexdigit());
    (text.has_at(start, b"SK") && end == start + 34).then_some((end, "Twilio"))
}

/// A Telegram bot's token is its id, a colon, and `AA…`.
#[inline]
pub fn around_colon(text: &[u8], colon: usize) -> Option<Match> {
    if !text.has_at(colon, b":AA") {
        return None;
    }
    let start = text.skip_back(colon, 12, |byte| byte.is_ascii_digit());
    let end = text.skip(colon + 1, |byte| is_inside(byte, "_-"));
    (colon - start >= 8 && end - colon > 32)
        .then(|| Match::certain(start, end, Finding::new(Kind::AuthToken, "Telegram")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::detect::Detector;

    #[test]
    fn every_prefix_is_found_in_a_sentence_and_listed_in_the_docs() {
        let docs = include_str!("../../../docs/detection.md");
        for token in TOKENS {
            assert!(docs.contains(token.service), "{}", token.service);
            for prefix in token.prefixes.split(' ') {
                let mut body: String = "Q7R2XK4M".chars().cycle().take(token.length).collect();
                if token.symbols.contains('.') {
                    body.replace_range(14..15, ".");
                }
                let text = format!("use {prefix}{body} for now");
                let mut matches = Vec::new();
                Detector::default().find(text.as_bytes(), &mut matches);
                let spans: Vec<_> = matches
                    .iter()
                    .map(|found| (found.start, found.end, found.finding.kind))
                    .collect();
                assert_eq!(spans, [(4, text.len() - 8, Kind::AuthToken)], "{prefix}");
            }
        }
    }
}
