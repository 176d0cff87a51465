//! Hides the credentials in URLs. If a URL is ambiguous, more of it is hidden rather than less.

/// A parameter whose name holds one of these is a secret.
const SECRET_WORDS: [&str; 5] = ["key", "token", "secret", "password", "sig"];

pub fn redacted(text: &str) -> String {
    // Credentials before a host end in `@`, and a secret parameter has a secret word. Most texts have neither.
    let lower_case = text.to_lowercase();
    if !text.contains('@') && !SECRET_WORDS.iter().any(|word| lower_case.contains(word)) {
        return text.to_owned();
    }
    // JSON may escape a slash or an ampersand.
    let text = ["://", r":\/\/"].iter().fold(text.to_owned(), |text, marker| after_each(&text, marker, without_user));
    ["?", "&", r"\u0026"].iter().fold(text, |text, marker| after_each(&text, marker, without_secret_value))
}

fn after_each(text: &str, marker: &str, blank: fn(&str) -> Option<String>) -> String {
    let mut parts = text.split(marker);
    let before = parts.next().unwrap_or_default().to_owned();
    parts.fold(before, |shown, part| shown + marker + blank(part).as_deref().unwrap_or(part))
}

/// `text` is what follows the `://` of a URL.
fn without_user(text: &str) -> Option<String> {
    let url = leading_url(text);
    let first_part = url.split('/').next().filter(|part| !matches!(part.rsplit_once('@'), Some(("git", _))))?;
    // A colon may start a port, or a password that holds a slash.
    let searched = match first_part.rsplit('@').next()?.split_once(':') {
        None => first_part,
        Some((_, port)) if port.parse::<u16>().is_ok() => url.split('?').next()?,
        Some(_) => &url,
    };
    let end = searched.rfind('@')?;
    Some(format!("***{}", &text[end..]))
}

/// `text` starts with a parameter.
fn without_secret_value(text: &str) -> Option<String> {
    let url = leading_url(text);
    let parameter = url.split('&').next()?;
    let name = parameter.split_once('=')?.0;
    let is_secret = SECRET_WORDS.iter().any(|word| name.to_lowercase().contains(word));
    is_secret.then(|| format!("{}=***{}", &text[..name.len()], &text[parameter.len()..]))
}

/// The text up to the first space or quote. Each `${…}` is replaced by underscores, so that a space or quote inside it
/// does not end the URL.
fn leading_url(text: &str) -> String {
    let mut plain = String::new();
    let mut rest = text;
    while let Some(start) = rest.find("${")
        && let Some(last) = rest[start..].find('}')
    {
        plain = plain + &rest[..start] + &"_".repeat(last + 1);
        rest = &rest[start + last + 1..];
    }
    plain += rest;
    plain.truncate(plain.find(|each: char| each.is_whitespace() || each == '"').unwrap_or(plain.len()));
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_blanked() {
        for (text, expected) in [
            (r#""git::https://me:p@ss@h/r@x" 'https://token@h'"#, r#""git::https://***@h/r@x" 'https://***@h'"#),
            ("https://me:se/cret@h/r https://me:123/secret@h", "https://***@h/r https://***@h"),
            ("https://me@corp.test:se/cret@h https://me:it's@h", "https://***@h https://***@h"),
            (r#""https://${get_env("U", "a/é")}:secret@h/r""#, r#""https://***@h/r""#),
            (r"https:\/\/me:secret@h\/r", r"https:\/\/***@h\/r"),
            (r"h/r?ref=1\u0026sshkey=c2VjcmV0", r"h/r?ref=1\u0026sshkey=***"),
            ("ssh://git@h/r?sshkey=c2VjcmV0&ref=1", "ssh://git@h/r?sshkey=***&ref=1"),
            (r#"h/r?ref=1&Private_Token=${try(a, "b")}" # <2"#, r#"h/r?ref=1&Private_Token=***" # <2"#),
        ] {
            assert_eq!(redacted(text), expected);
        }
        assert_eq!(redacted(&"&sshkey=a".repeat(100_000)), "&sshkey=***".repeat(100_000));
    }

    #[test]
    fn the_rest_stays() {
        for text in
            ["https://h:8443/r?ref=net@1.0.0", "ssh://git@h:org/r?ref=a@1", "https://h/${a}?ref=key", "a ? key = 1"]
        {
            assert_eq!(redacted(text), text);
        }
    }
}
