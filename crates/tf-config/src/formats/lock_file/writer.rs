//! Which tool wrote a lock file. These read even a file that does not parse.

use memchr::memmem;
use tf_versions::Tool;

use crate::File;

/// The tool that the comment at the top names, and the offset of that comment.
pub fn writer_by_header(file: &File) -> Option<(Tool, usize)> {
    // A licence header may come before the comment.
    let start = memmem::find(&file.bytes, b"maintained automatically by")?;
    let line = String::from_utf8_lossy(&file.bytes[start..file.bytes.len().min(start + 80)]);
    let line = line.lines().next().unwrap_or_default();
    let tool = Tool::BOTH.into_iter().find(|tool| line.contains(&format!("\"{} init\"", tool.program())))?;
    Some((tool, start))
}

/// The tool whose registry the providers come from, and the offset of one such provider. Terragrunt's provider cache
/// server writes no comment, so the hosts may be all there is.
pub fn writer_by_hosts(file: &File) -> Option<(Tool, usize)> {
    // OpenTofu comes first, because its users also name Terraform's registry for providers that its own lacks.
    [Tool::OpenTofu, Tool::Terraform].into_iter().find_map(|tool| {
        let label = format!("\"{}/", tool.registry());
        let opens_a_block = |start: &usize| {
            let line = file.bytes[..*start].rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
            line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii() == b"provider"
        };
        memmem::find_iter(&file.bytes, &label).find(opens_a_block).map(|start| (tool, start))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(text: &str) -> File {
        File { path: "lock".into(), bytes: text.into() }
    }

    #[test]
    fn the_header_is_read_however_the_file_was_saved() {
        let line = r#"# This file is maintained automatically by "tofu init"."#;
        for text in [format!("{line}\n"), format!("\u{feff}{line}\r\n"), format!("# Run \"terraform init\"\n\n{line}")]
        {
            assert_eq!(writer_by_header(&file(&text)).unwrap().0, Tool::OpenTofu, "{text:?}");
        }
        assert_eq!(writer_by_header(&file("provider \"a/b/c\" {}")), None);
    }

    #[test]
    fn only_the_hosts_of_provider_blocks_count() {
        let [terraform, tofu] = Tool::BOTH.map(|tool| format!("provider \"{}/a/b\" {{}}\n", tool.registry()));
        for (text, expected) in [
            (format!("{terraform}{tofu}"), Some(Tool::OpenTofu)),
            (format!("# {tofu}{terraform}"), Some(Tool::Terraform)),
            ("provider \"r.test/a/b\" {}".into(), None),
        ] {
            assert_eq!(writer_by_hosts(&file(&text)).map(|(tool, _)| tool), expected, "{text}");
        }
    }
}
