"""Go's `text/template`."""

_WORDS = r'(?:[\w\s$.,|()=-]|:=|"[^"\n]{0,500}+")'

# A field, a named template, a comment, or a dot that no Mustache section explains.
GO_SIGN = (
    rf"\{{\{{(?:-\s)?\s*+(?:[a-z$(]{_WORDS}{{0,200}}?(?<=[\s(]))?\$?\.[^\W\d]{_WORDS}{{0,200}}+[`}}]"
    r'|\{\{(?:-\s)?(?:/\*|\s*+(?:template|define|block)\s++["`])'
    r'|\A(?![\s\S]*?\{\{[#^])[\s\S]*?\{\{-?\s*+(?:\w++\s++(?:"[^"\n]{0,500}+"\s*+)?)?\.\s*+[-|}]'
)
