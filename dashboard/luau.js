// Colours for Luau. It takes any text, whether that parses or not, and loses no character of it.

/** @typedef {{ kind: string, text: string }} Token `kind` is empty for plain text */

const KEYWORDS =
  "and|break|continue|do|else|elseif|end|for|function|if|in|local|not|or|repeat|return|then|until|while";

/**
 * The first that fits is taken. What is left open runs to the end of its line, or of the text.
 * @type {[kind: string, pattern: RegExp][]}
 */
const RULES = [
  ["comment", /--\[(=*)\[.*?(?:\]\1\]|$)|--[^\n]*/sy],
  ["string", /\[(=*)\[.*?(?:\]\1\]|$)/sy],
  ["string", /(["'])(?:[^"'\\\n]+|\\z\s*|\\\r\n|\\.|(?!\1)["'])*\1?/sy],
  ["number", /\.?\d(?:[eE][-+]|\w|\.(?!\.))*/y],
  [
    "keyword",
    new RegExp(
      `(?:${KEYWORDS})\\b|(?:export|type|const)(?= +(?!(?:${KEYWORDS})\\b)[A-Za-z_])|(?:export|type)(?= +function\\b)|@\\w+`,
      "y",
    ),
  ],
  ["number", /(?:true|false|nil)\b/y],
  ["call", /\w+(?=[("'`{])/y],
  ["global", /(?<![^.]\.)(?:game|workspace|script|self|Enum|Instance)\b/y],
  ["", /\w+|\s+|\.\.|./sy],
];

/** A stretch of an interpolated string: from its start or a `}`, to its end or a `{`. */
const STRETCH = /.(?:[^`{\\\n]+|\\u\{\w*\}|\\z\s*|\\\r\n|\\.)*[`{]?/sy;

/**
 * @param {string} source
 * @returns {Generator<Token>}
 */
function* tokens(source) {
  /** @type {boolean[]} For each brace that is open, whether it is in a string. */
  const braces = [];
  for (let at = 0; at < source.length;) {
    const first = source[at];
    const isStretch = first === "`" || (first === "}" && braces.pop());
    for (const [kind, pattern] of isStretch ? [/** @type {const} */ (["string", STRETCH])] : RULES) {
      pattern.lastIndex = at;
      const text = pattern.exec(source)?.[0];
      if (!text) continue;
      if (isStretch ? /(?<!\\)(?:\\\\)*\{$/.test(text.slice(-64)) : text === "{")
        braces.push(Boolean(isStretch));
      yield { kind, text };
      at += text.length;
      break;
    }
  }
}

/**
 * The tokens of each line.
 * @param {string} source
 */
export function highlight(source) {
  /** @type {Token[][]} */
  const lines = [[]];
  for (const { kind, text } of tokens(source)) {
    for (const [at, piece] of text.split("\n").entries()) {
      if (at) lines.push([]);
      const last = lines.at(-1)?.at(-1);
      if (last?.kind === kind) last.text += piece;
      else if (piece) lines.at(-1)?.push({ kind, text: piece });
    }
  }
  if (!lines.at(-1)?.length) lines.pop();
  return lines;
}
