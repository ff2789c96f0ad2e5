//! An agent's reply as HTML that can run nothing and load nothing.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

pub(super) fn to_html(reply: &str) -> String {
    let mut is_link = Vec::new();
    let events = Parser::new_ext(
        reply,
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH,
    )
    .filter_map(|event| {
        Some(match event {
            Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
            Event::Start(Tag::HtmlBlock) => Event::Start(Tag::Paragraph),
            Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::Paragraph),
            // The page's outline is not the reply's to change.
            Event::Start(Tag::Heading { .. }) => Event::Html("<p><strong>".into()),
            Event::End(TagEnd::Heading(_)) => Event::Html("</strong></p>".into()),
            // The style that aligns a column would break the page's security policy.
            Event::Start(Tag::Table(_)) => Event::Start(Tag::Table(Vec::new())),
            Event::Start(
                Tag::Link {
                    link_type,
                    dest_url,
                    title,
                    id,
                }
                | Tag::Image {
                    link_type,
                    dest_url,
                    title,
                    id,
                },
            ) => {
                let is_web = dest_url.starts_with("https://") || dest_url.starts_with("http://");
                is_link.push(is_web);
                is_web.then_some(Event::Start(Tag::Link {
                    link_type,
                    dest_url,
                    title,
                    id,
                }))?
            }
            Event::End(TagEnd::Link | TagEnd::Image) => {
                is_link.pop()?.then_some(Event::End(TagEnd::Link))?
            }
            other => other,
        })
    });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    html
}
