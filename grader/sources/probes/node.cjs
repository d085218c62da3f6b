// Notes the files of the checkout that the user's Node program has loaded when it ends.
const { MUSTKEEP_CHECKOUT: checkout, MUSTKEEP_READS: log } = process.env;

process.on("exit", () => {
  try {
    const loaded = Object.keys(require.cache);
    // Only the debugger lists ES modules.
    const session = new (require("inspector").Session)();
    session.connect();
    session.on("Debugger.scriptParsed", ({ params: { url } }) => {
      if (url.startsWith("file:")) loaded.push(require("url").fileURLToPath(url));
    });
    session.post("Debugger.enable");
    session.disconnect();
    const own = loaded.filter((path) => path.startsWith(checkout));
    require("fs").appendFileSync(log, own.map((path) => `${path}\0`).join(""));
  } catch {
    // The program's own result matters more than this note.
  }
});
