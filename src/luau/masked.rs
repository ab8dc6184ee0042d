//! Finds code that is shaped like a key, and that a person would so be shown as `[masked]`.

use super::lexer::{TokenKind, tokens};
use crate::text;

/// The first line on which masking hides anything but a part of one string or comment.
pub fn masked_line(source: &str) -> Option<usize> {
    // Some tools take an address as their `source`, and no Luau starts like one.
    if source.starts_with("https://") || source.starts_with("http://") {
        return None;
    }
    // Luau ends a comment at a lone CR, and a tab is shown as spaces.
    let source = super::without_bom(source).replace("\r\n", "\n");
    let source = source.replace('\r', "\n").replace('\t', " ");
    let secrets = Some(text::secrets(&source)).filter(|found| !found.is_empty())?;
    let tokens: Vec<_> = tokens(&source).collect();
    let hidden = secrets.iter().find(|secret| {
        let at = tokens.partition_point(|token| token.end() < secret.end);
        !(tokens.get(at)).is_some_and(|token| is_text(token.kind) && token.start <= secret.start)
    })?;
    Some(1 + source.get(..hidden.start)?.matches('\n').count())
}

fn is_text(kind: TokenKind) -> bool {
    matches!(
        kind,
        TokenKind::String | TokenKind::Interpolated | TokenKind::Comment
    )
}
