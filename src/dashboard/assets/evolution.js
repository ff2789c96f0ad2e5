// How a line came to be as it is: each commit that changed it, newest first, with the reason.

/**
 * The evolution of `line`. The server runs `log -L` for it. A static site cannot hold that for
 * every line, and has the changes of the line's file.
 * @param {Story} story
 * @param {ShownLine} line
 * @returns {Promise<Child>}
 */
async function evolutionView(story, line) {
  const { file, number } = line;
  if (story.changes) {
    const command = `git agentnote log -L ${number},${number}:${file.path}`;
    return [
      h(
        "p.facts",
        {},
        "Each change of this file since the first note. For this line's alone, run ",
        h("code", {}, command),
      ),
      chapterList(story.changes, line),
    ];
  }
  try {
    // A slash or a dot in the path would be taken for a part of the URL.
    const path = encodeURIComponent(file.path).replace(/[.']/g, (sign) => `%${sign.charCodeAt(0).toString(16)}`);
    return chapterList(await load(`evolution/${file.commit}/${number}/${path}`), line);
  } catch (error) {
    return h("p.facts", {}, withCode(messageOf(error)));
  }
}

/**
 * @param {Evolution} evolution
 * @param {ShownLine} line
 */
function chapterList(evolution, line) {
  const items = evolution.chapters.map(({ commit, parts }) => {
    const isWriter = commit.id === line.owner.commit?.id;
    const facts = dotted([commit.author, day(commit.date), isWriter && h("strong", {}, "wrote this line")]);
    return h("li", {}, h("p", {}, commitLink(commit)), h("p.facts", {}, facts), parts.map(partView));
  });
  const rest = evolution.is_cut && h("p.facts", {}, withCode("`git agentnote log -L` has the earlier changes."));
  return [h("ol.chapters", {}, items), rest];
}

/** @param {Part} part */
function partView(part) {
  const agent = part.agent ?? "An agent";
  const who = {
    agent: `${agent}, for`,
    moved: `${agent} only formatted or moved it, for`,
    related: `${agent} worked on the file, for`,
    unsure: `Unsure. It changed while ${agent} ran a command, for`,
    person: "By hand",
    unknown: "",
  }[part.maker];
  const lines = [];
  for (const { change, text } of part.files.flatMap((file) => file.hunks.flat())) {
    lines.push(
      h(`div.change.${change}`, {}, h("span.sign", {}, change === "added" ? "+" : "-"), h("span.text", {}, text)),
    );
  }
  return [
    who && h("p.reason", {}, h("span.facts", {}, who), part.reason && ` ${part.reason}`),
    lines.length > 0 && h("div.lines", {}, lines),
  ];
}
