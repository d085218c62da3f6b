export const SYSTEM = `Summarise in <summary> tags.
{{style}}
{{terms}}`;
