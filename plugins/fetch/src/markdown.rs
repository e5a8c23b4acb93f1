//! HTML as Markdown that spends few of a model's tokens.

use corral_sdk::Result;
use corral_sdk::http::Url;
use htmd::element_handler::{Context, ContextKind, HandlerResult, Handlers};
use htmd::node::Node;
use htmd::options::{BulletListMarker, NestingDepthLimit, Options};
use htmd::{Element, HtmlToMarkdown};

const NEVER_SHOWN: [&str; 7] = ["head", "script", "style", "template", "svg", "iframe", "canvas"];
/// Conversion recurses, so deeper elements are left out before they can overflow the stack.
const MAX_DEPTH: usize = 200;

pub struct Page {
    pub title: Option<String>,
    pub markdown: String,
}

pub fn convert(html: &str, url: &Url, main_only: bool) -> Result<Page> {
    let tree = HtmlToMarkdown::builder().scripting_enabled(false).build().html_to_tree(html)?;
    let root = tree.root();
    let element = |tag| root.find(|node| node.tag_name() == Some(tag));
    let title = element("title").and_then(|title| Some(one_line(&title.first_child()?.text()?)));
    let base = element("base").and_then(|base| url.join(&base.attr("href")?).ok());
    let base = base.as_ref().unwrap_or(url);

    let mut markdown = String::new();
    if main_only {
        let main = root.find(is_main);
        markdown = converter(base, &["nav"]).convert(main.as_ref().unwrap_or(&root))?;
    }
    if markdown.trim().is_empty() {
        markdown = converter(base, &[]).convert(&root)?;
    }
    Ok(Page { title, markdown })
}

fn is_main(node: &Node) -> bool {
    let is_marked = node.tag_name() == Some("main") || node.attr("role").is_some_and(|role| role == "main");
    is_marked && node.attr("hidden").is_none()
}

fn converter(base: &Url, also_skipped: &[&str]) -> HtmlToMarkdown {
    let (link_base, image_base) = (base.clone(), base.clone());
    HtmlToMarkdown::builder()
        .options(Options {
            bullet_list_marker: BulletListMarker::Dash,
            ul_bullet_spacing: 1,
            ol_number_spacing: 1,
            pad_table_cells: false,
            bare_pre_as_code_block: true,
            nesting_depth_limit: NestingDepthLimit::Omit(MAX_DEPTH),
            ..Options::default()
        })
        .skip_tags([&NEVER_SHOWN, also_skipped].concat())
        .add_handler(vec!["a"], move |handlers: &dyn Handlers, element: &Element| {
            Some(link(handlers, element, &link_base))
        })
        .add_handler(vec!["img"], move |_: &dyn Handlers, element: &Element| image(element, &image_base))
        .build()
}

/// A link with an absolute target, so that it can be fetched next. Any other is only its text.
fn link(handlers: &dyn Handlers, element: &Element, base: &Url) -> HandlerResult {
    let href = element.node.attr("href").filter(|_| !element.context.literal);
    let Some(target) = href.and_then(|href| destination(&href, base)) else {
        return handlers.walk_children(element.node, element.context);
    };
    let inline = Context { kind: ContextKind::Inline, ..element.context };
    let text = handlers.walk_children_content(element.node, inline);
    if text.trim().is_empty() {
        return text.into();
    }
    let space = |present| if present { " " } else { "" };
    let (before, after) = (space(text.starts_with(' ')), space(text.ends_with(' ')));
    format!("{before}[{}]({target}){after}", one_line(&text)).into()
}

/// An image with no description is decoration, and is left out.
fn image(element: &Element, base: &Url) -> Option<HandlerResult> {
    let alt = one_line(&element.node.attr("alt")?).replace('[', "\\[").replace(']', "\\]");
    let source = element.node.attr("src").and_then(|src| destination(&src, base));
    match source {
        _ if alt.is_empty() => None,
        Some(source) => Some(format!("![{alt}]({source})").into()),
        None => Some(alt.into()),
    }
}

fn destination(reference: &str, base: &Url) -> Option<String> {
    let url = base.join(reference).ok().filter(|_| !reference.starts_with('#'))?;
    let is_useful = matches!(url.scheme(), "http" | "https" | "mailto");
    is_useful.then(|| url.as_str().replace('(', "\\(").replace(')', "\\)"))
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
