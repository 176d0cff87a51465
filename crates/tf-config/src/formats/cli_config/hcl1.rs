//! Reads HCL 1, the syntax of the CLI configuration, which includes JSON.
//!
//! In HCL 1, blocks, labels, objects and lists all nest keys. So the reader yields each string with the keys that lead
//! to it. No error message quotes the file, because the file holds tokens.

/// The limit on nesting, counting both keys and lists.
const MAX_DEPTH: usize = 100;

pub struct Fault {
    pub offset: usize,
    pub problem: &'static str,
}

type Visit<'a> = &'a mut dyn FnMut(&[String], String);

pub fn read(bytes: &[u8], start: usize, visit: Visit<'_>) -> Result<(), Fault> {
    let is_json = bytes[start..].trim_ascii_start().starts_with(b"{");
    let mut reader = Reader { bytes, offset: start, is_json, keys: Vec::new(), visit };
    if !is_json && reader.peek()? == Some(b'{') {
        return Err(reader.fault("JSON cannot have comments; remove the comment before the first `{`"));
    }
    if is_json { reader.value(0) } else { reader.members(None, 0) }
}

struct Reader<'a> {
    bytes: &'a [u8],
    offset: usize,
    is_json: bool,
    keys: Vec<String>,
    visit: Visit<'a>,
}

impl<'a> Reader<'a> {
    /// Reads up to the brace that closes the one at `opened`. Without `opened`, reads to the end of the file.
    fn members(&mut self, opened: Option<usize>, depth: usize) -> Result<(), Fault> {
        loop {
            match (self.peek()?, opened) {
                (None, None) => return Ok(()),
                (None, Some(offset)) => return Err(Fault { offset, problem: "this block is never closed" }),
                (Some(b'}'), Some(_)) => {
                    self.offset += 1;
                    return Ok(());
                }
                _ => self.member(depth)?,
            }
            self.accept(b',')?;
        }
    }

    /// `KEY = VALUE`, or a key and its labels before a block.
    fn member(&mut self, depth: usize) -> Result<(), Fault> {
        let key = if self.peek()? == Some(b'"') { self.string()? } else { self.word("expected a name")? };
        self.keys.push(key);
        if self.accept(if self.is_json { b':' } else { b'=' })? || self.peek()? == Some(b'{') {
            self.value(depth + 1)?;
        } else {
            self.check_depth(depth)?;
            self.member(depth + 1)?;
        }
        self.keys.pop();
        Ok(())
    }

    fn value(&mut self, depth: usize) -> Result<(), Fault> {
        self.check_depth(depth)?;
        let text = match self.peek()? {
            Some(b'"') => self.string()?,
            Some(b'<') => self.heredoc()?,
            Some(b'{') => {
                self.offset += 1;
                return self.members(Some(self.offset - 1), depth);
            }
            Some(b'[') => {
                self.offset += 1;
                while !self.accept(b']')? {
                    self.value(depth + 1)?;
                    self.accept(b',')?;
                }
                return Ok(());
            }
            _ => {
                let word = self.word("expected a value")?;
                let is_number = word.trim_start_matches(['-', '.']).starts_with(|first: char| first.is_ascii_digit());
                let is_literal = is_number || matches!(&*word, "true" | "false" | "null");
                return if is_literal { Ok(()) } else { Err(self.fault("a string needs double quotes")) };
            }
        };
        (self.visit)(&self.keys, text);
        Ok(())
    }

    fn word(&mut self, problem: &'static str) -> Result<String, Fault> {
        let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"_-.+".contains(byte);
        let word = &self.rest()[..self.rest().iter().take_while(is_part).count()];
        self.offset += word.len();
        if word.is_empty() { Err(self.fault(problem)) } else { Ok(String::from_utf8_lossy(word).into()) }
    }

    /// `${…}` is kept as it is written, and may hold quotes.
    fn string(&mut self) -> Result<String, Fault> {
        let start = self.offset;
        let unclosed = self.fault("this string is never closed");
        let mut text = Vec::new();
        let mut braces = 0_usize;
        self.offset += 1;
        loop {
            let byte = match self.rest() {
                [b'"', ..] if braces == 0 => break,
                [b'\\', _, ..] if self.is_json => {
                    self.offset += 2;
                    continue;
                }
                [b'\\', ..] if braces == 0 => {
                    self.escape(&mut text)
                        .ok_or_else(|| self.fault("this is not a valid escape; write a backslash as \\\\"))?;
                    continue;
                }
                [byte, ..] if *byte != b'\n' || braces > 0 => *byte,
                _ => return Err(unclosed),
            };
            match byte {
                b'{' if !self.is_json && (braces > 0 || self.bytes[self.offset - 1] == b'$') => braces += 1,
                b'}' => braces = braces.saturating_sub(1),
                _ => {}
            }
            text.push(byte);
            self.offset += 1;
        }
        self.offset += 1;
        if self.is_json {
            let decoded = serde_json::from_slice(&self.bytes[start..self.offset]);
            return decoded.map_err(|_| self.fault("this string is not valid JSON"));
        }
        Ok(String::from_utf8_lossy(&text).into())
    }

    /// Decodes one escape sequence. HCL 1 uses Go's escapes.
    fn escape(&mut self, text: &mut Vec<u8>) -> Option<()> {
        let rest = self.rest();
        let (digits, radix) = match *rest.get(1)? {
            b'0'..=b'7' => (1..4, 8),
            b'x' => (2..4, 16),
            b'u' => (2..6, 16),
            b'U' => (2..10, 16),
            letter => {
                let index = b"abfnrtv\\\"".iter().position(|known| *known == letter)?;
                text.push(b"\x07\x08\x0c\n\r\t\x0b\\\""[index]);
                self.offset += 2;
                return Some(());
            }
        };
        let number = u32::from_str_radix(str::from_utf8(rest.get(digits.clone())?).ok()?, radix).ok()?;
        match rest[1] {
            b'u' | b'U' => text.extend(char::from_u32(number)?.to_string().bytes()),
            _ => text.push(number.try_into().ok()?),
        }
        self.offset += digits.end;
        Some(())
    }

    fn heredoc(&mut self) -> Result<String, Fault> {
        let mut lines = self.rest().split_inclusive(|byte| *byte == b'\n');
        let first = lines.next().unwrap_or_default();
        let marker = first.trim_ascii_end().strip_prefix(b"<<").ok_or_else(|| self.fault("expected a value"))?;
        let (marker, is_indented) = marker.strip_prefix(b"-").map_or((marker, false), |marker| (marker, true));
        let start = self.offset + first.len();
        let mut length = 0;
        for line in lines {
            if line.trim_ascii() == marker {
                let indent = if is_indented { &line[..line.len() - line.trim_ascii_start().len()] } else { &[] };
                let body = self.bytes[start..start + length].split_inclusive(|byte| *byte == b'\n');
                let body = Vec::from_iter(body.flat_map(|line| line.strip_prefix(indent).unwrap_or(line)).copied());
                self.offset = start + length + line.len();
                return Ok(String::from_utf8_lossy(&body).replace("\r\n", "\n"));
            }
            length += line.len();
        }
        Err(self.fault("this heredoc is never closed"))
    }

    /// The next byte that is neither blank nor in a comment.
    fn peek(&mut self) -> Result<Option<u8>, Fault> {
        loop {
            self.offset += match self.rest() {
                [b' ' | b'\t' | b'\r' | b'\n', ..] => 1,
                rest @ ([b'#', ..] | [b'/', b'/', ..]) => memchr::memchr(b'\n', rest).unwrap_or(rest.len()),
                [b'/', b'*', rest @ ..] => {
                    memchr::memmem::find(rest, b"*/").ok_or_else(|| self.fault("this comment is never closed"))? + 4
                }
                rest => return Ok(rest.first().copied()),
            };
        }
    }

    fn accept(&mut self, wanted: u8) -> Result<bool, Fault> {
        let is_next = self.peek()? == Some(wanted);
        self.offset += usize::from(is_next);
        Ok(is_next)
    }

    fn check_depth(&self, depth: usize) -> Result<(), Fault> {
        if depth > MAX_DEPTH { Err(self.fault("this is nested over 100 deep")) } else { Ok(()) }
    }

    fn rest(&self) -> &'a [u8] {
        &self.bytes[self.offset..]
    }

    fn fault(&self, problem: &'static str) -> Fault {
        Fault { offset: self.offset, problem }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn strings(text: &str) -> Result<String, &'static str> {
        let mut found = Vec::new();
        let result = read(text.as_bytes(), 0, &mut |keys, text| found.push(format!("{}={text}", keys.join("/"))));
        result.map(|()| found.join(" ")).map_err(|fault| fault.problem)
    }

    #[test]
    fn strings_are_decoded() {
        for (text, expected) in [
            (r#"a = "C:\\x \u00e9\x41\101\"""#, "a=C:\\x éAA\""),
            (r#"a = "${env("HOME")}/x" b = 1e+3, c = [true, "d",]"#, r#"a=${env("HOME")}/x c=d"#),
            ("a = <<-END\r\n   x\r\n  END\r\nb c { d = \"\" }", "a= x\n b/c/d="),
            (r#" {"a": [{"b": "\/${\ud83d\ude00"}], "c": null}"#, "a/b=/${😀"),
            ("/* */ // a\n# b", ""),
        ] {
            assert_eq!(strings(text).as_deref(), Ok(expected));
        }
    }

    #[test]
    fn faults_are_named() {
        for (text, expected) in [
            ("a {", "block is never closed"),
            ("a = \"b\nc\"", "string is never closed"),
            ("a = <<B\n", "heredoc is never closed"),
            ("/*/", "comment is never closed"),
            ("a = b", "double quotes"),
            ("a = [", "expected a value"),
            ("}", "expected a name"),
            (r#"a = "C:\plugins""#, "not a valid escape"),
            (&"a ".repeat(1000), "nested"),
            (&"a {".repeat(1000), "nested"),
            (&format!("a = {}", "[".repeat(1000)), "nested"),
        ] {
            assert!(strings(text).unwrap_err().contains(expected), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn nothing_panics(text in r#"(\{|a ?[=:]|"|\\[ux0]?|\$\{|\}|\[|\]|<<-?a\n|a\n|/\*|é|1|,){0,12}"#) {
            let _ = strings(&text);
        }
    }
}
