// Lays out the JSON that pdf.py gives it. Nothing here may pass the document's text to `eval`, `read` or `image`.
#let doc = json(bytes(sys.inputs.document))
#let (ink, muted, accent) = (rgb("#161a23"), rgb("#5a6375"), rgb("#4f46e5"))
#let (hairline, sunken) = (0.5pt + rgb("#d5d9e2"), rgb("#f3f4f7"))
#let (sans, arabic, mono) = ("IBM Plex Sans", "IBM Plex Sans Arabic", "DejaVu Sans Mono")
#let way(is-rtl) = if is-rtl { rtl } else { ltr }

#set document(title: doc.title, author: "Flowkeeper")
#set text(font: (sans, arabic, mono), size: 10pt, fill: ink, lang: doc.language, top-edge: 0.75em, bottom-edge: -0.2em)
#set par(leading: 0.55em, spacing: 0.95em, linebreaks: "simple")
#set page(
  paper: "a4",
  flipped: doc.sideways,
  margin: (x: 2cm, top: 2cm, bottom: 2.2cm),
  footer: context {
    set text(size: 8pt, fill: muted)
    let letters = doc.title.clusters()
    let title = if letters.len() > 80 { letters.slice(0, 80).join() + "…" } else { doc.title }
    let number = if doc.first-page == none {
      counter(page).display("1 / 1", both: true)
    } else {
      str(doc.first-page + here().page() - 1)
    }
    grid(columns: (1fr, auto), title, text(dir: ltr, number))
  },
)
#set list(indent: 0.4em, body-indent: 0.6em, spacing: 0.6em, marker: ([•], [–]))
#set enum(indent: 0.2em, body-indent: 0.6em, spacing: 0.6em)
#set strong(delta: 200)

#show heading: it => {
  let size = (20pt, 14pt, 11.5pt, 10.5pt, 10pt, 10pt).at(it.level - 1)
  let title = if it.level == 1 { (stroke: (bottom: 1.2pt + accent), inset: (bottom: 9pt)) } else { (:) }
  block(width: 100%, above: size + 6pt, below: 0.45 * size + 3pt, sticky: true, ..title, {
    text(size: size, weight: 600, it.body)
  })
}
#show link: set text(fill: accent)
#show raw: set text(font: ((name: mono, covers: regex("[^\u{600}-\u{6ff}]")), arabic), size: 1.07em, dir: ltr)
#show raw.where(block: true): it => {
  show regex("\S{60,}"): word => word.text.clusters().chunks(10).map(array.join).join(box())
  set text(size: 0.94em)
  block(width: 100%, fill: sunken, radius: 4pt, inset: 8pt, align(left, it))
}
// Agents use these all the time, and a server may have no font for emoji.
#show "✅": text(font: mono, fill: rgb("#11703f"), "✔")
#show "❌": text(font: mono, fill: rgb("#bb2330"), "✘")
#show "⚠\u{fe0f}": text(font: mono, fill: rgb("#8f5300"), "⚠")

#let styles = (bold: strong, italic: emph, strike: strike, sup: super, sub: sub)

#let spans(all) = for (pieces, marks, address) in all {
  let body = if "code" in marks {
    highlight(fill: sunken, extent: 1pt, radius: 2pt, pieces.map(raw).join(box()))
  } else {
    pieces.map(text).join(box())
  }
  for mark in marks.filter(mark => mark in styles) { body = styles.at(mark)(body) }
  if address == "" { body } else { link(address, body) }
}

#let tabulated(it) = {
  let count = it.widths.len()
  let (first, last) = if it.rtl { (right, left) } else { (left, right) }
  let cells = it.cells.map(((is-rtl, words)) => text(dir: way(is-rtl), spans(words)))
  set text(size: 8.5pt)
  table(
    columns: it.widths.map(width => width * 1fr),
    align: it.aligns.map(side => (start: first, center: center, end: last).at(side)),
    stroke: (x: none, y: hairline),
    fill: (_, y) => if y == 0 { sunken },
    inset: (x: 5pt, y: 5pt),
    table.header(..cells.slice(0, count).map(strong)),
    ..cells.slice(count),
  )
}

#let blocks(all) = for it in all {
  set text(dir: way(it.rtl))
  if it.kind == "Heading" {
    heading(level: it.level, spans(it.spans))
  } else if it.kind == "Paragraph" {
    par(spans(it.spans))
  } else if it.kind == "Code" {
    raw(it.text, lang: it.language, block: true)
  } else if it.kind == "Quote" {
    let side = if it.rtl { "right" } else { "left" }
    set text(fill: muted)
    block(width: 100%, stroke: ((side): 2pt + rgb("#c9ced8")), inset: ((side): 10pt, y: 3pt), blocks(it.blocks))
  } else if it.kind == "Listing" {
    let items = it.items.map(item => {
      set par(spacing: 0.6em)
      [#blocks(item)]
    })
    if it.start == none { list(tight: false, ..items) } else { enum(tight: false, start: it.start, ..items) }
  } else if it.kind == "Table" {
    tabulated(it)
  } else {
    line(length: 100%, stroke: hairline)
  }
}

#blocks(doc.blocks)
