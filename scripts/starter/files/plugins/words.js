// A plugin is one file, and this one gives the model and the policy the tool words.count.
// A saved edit is live within two seconds. `mcp-agent plugin new NAME --lang ts` starts another.
tool(
  'count',
  {
    description: 'Counts the words of a text.',
    input: { type: 'object', properties: { text: { type: 'string' } }, required: ['text'] },
    readOnly: true,
  },
  ({ text }) => {
    // Chinese and Japanese have no spaces, so each of their characters is a word. Punctuation alone is none.
    const pieces = text.replace(/[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}]/gu, ' $& ').split(/\s+/)
    return { words: pieces.filter((/** @type {string} */ piece) => /[\p{L}\p{N}]/u.test(piece)).length }
  },
)
