//! Matching URIs against RFC 6570 templates.

use std::sync::OnceLock;

use percent_encoding::percent_decode_str;
use regex::Regex;

const LONGEST: usize = 1024;

pub struct UriTemplate {
    pattern: String,
    /// Compiled on first use. It runs in time linear in the URI, whatever the template.
    regex: OnceLock<Option<Regex>>,
    /// The variable of each capture, or None for a capture of `name=value` pairs.
    captures: Vec<Option<String>>,
    query_variables: Vec<String>,
}

/// The template with the variables that have a value filled in, and the other expressions as they are.
pub fn fill<'a>(template: &str, value_of: impl Fn(&str) -> Option<&'a str>) -> String {
    let (mut uri, mut rest) = (String::new(), template);
    while let Some((literal, (expression, after))) =
        rest.split_once('{').and_then(|(literal, rest)| Some((literal, rest.split_once('}')?)))
    {
        let operator = expression.chars().next().filter(|c| "+#./;?&".contains(*c));
        let names = expression[operator.map_or(0, char::len_utf8)..]
            .split(',')
            .map(|it| it.split(['*', ':']).next().unwrap_or(it));
        let lead = operator.filter(|operator| *operator != '+').map(String::from).unwrap_or_default();
        uri += literal;
        for (index, name) in names.enumerate() {
            uri += if index > 0 && matches!(operator, None | Some('+' | '#')) {
                ","
            } else if index > 0 && lead == "?" {
                "&"
            } else {
                &lead
            };
            if matches!(operator, Some(';' | '?' | '&')) {
                uri += &format!("{name}=");
            }
            uri += &value_of(name).map_or_else(|| format!("{{{name}}}"), str::to_owned);
        }
        rest = after;
    }
    uri + rest
}

impl UriTemplate {
    pub fn parse(template: &str) -> Result<Self, String> {
        if template.len() > LONGEST {
            return Err(format!("it is longer than {LONGEST} bytes"));
        }
        let mut parsed = Self {
            pattern: "(?s)^".into(),
            regex: OnceLock::new(),
            captures: Vec::new(),
            query_variables: Vec::new(),
        };
        let mut rest = template;
        while let Some((literal, after)) = rest.split_once('{') {
            let (expression, after) = after.split_once('}').ok_or("a `{` is never closed")?;
            parsed.add_literal(literal)?;
            parsed.add_expression(expression)?;
            rest = after;
        }
        parsed.add_literal(rest)?;
        parsed.pattern.push('$');
        Ok(parsed)
    }

    fn add_literal(&mut self, literal: &str) -> Result<(), String> {
        if literal.contains('}') {
            return Err("a `}` closes nothing".into());
        }
        self.pattern += &regex::escape(literal);
        Ok(())
    }

    fn add_expression(&mut self, expression: &str) -> Result<(), String> {
        let operator = expression.chars().next().filter(|c| "+#./;?&".contains(*c));
        let variables = expression[operator.map_or(0, char::len_utf8)..].split(',');
        let is_list = expression.contains(',');
        for (index, variable) in variables.enumerate() {
            let (name, explodes) = parse_variable(variable)?;
            let piece = match (operator, index) {
                (Some('?' | '&'), _) => {
                    self.query_variables.push(name.to_owned());
                    if index == 0 {
                        self.pattern += "(?:[?&]([^#]*))?";
                        self.captures.push(None);
                    }
                    continue;
                }
                (None, 0) if is_list => "([^/?#,]+?)".into(),
                (None, 0) => "([^/?#]+?)".into(),
                (None, _) => "(?:,([^/?#,]*?))?".into(),
                (Some('+'), 0) => "(.*?)".into(),
                (Some('#'), 0) => "(?:#(.*?))?".into(),
                (Some('+' | '#'), _) => "(?:,(.*?))?".into(),
                (Some('.'), _) if explodes => r"(?:\.([^/?#]*?))?".into(),
                (Some('.'), _) => r"(?:\.([^/?#.]*?))?".into(),
                (Some('/'), _) if explodes => "(?:/([^?#]*?))?".into(),
                (Some('/'), _) => "(?:/([^/?#]*?))?".into(),
                (Some(_), _) => format!("(?:;{}=?([^;/?#]*?))?", regex::escape(name)),
            };
            self.pattern += &piece;
            self.captures.push(Some(name.to_owned()));
        }
        Ok(())
    }

    /// The variables that `uri` gives, percent-decoded, if it matches.
    pub fn matches(&self, uri: &str) -> Option<Vec<(String, String)>> {
        let regex = self.regex.get_or_init(|| Regex::new(&self.pattern).ok()).as_ref()?;
        let captures = regex.captures(uri)?;
        let mut variables = Vec::new();
        for (name, capture) in self.captures.iter().zip(captures.iter().skip(1)) {
            match (name, capture) {
                (_, None) => {}
                (Some(name), Some(value)) => variables.push((name.as_str(), value.as_str())),
                (None, Some(query)) => {
                    let pairs =
                        query.as_str().split('&').map(|pair| pair.split_once('=').unwrap_or((pair, "")));
                    variables.extend(
                        pairs.filter(|(name, _)| self.query_variables.iter().any(|known| known == name)),
                    );
                }
            }
        }
        let decoded = |(name, value): (&str, &str)| {
            Some((name.to_owned(), percent_decode_str(value).decode_utf8().ok()?.into_owned()))
        };
        variables.into_iter().map(decoded).collect()
    }
}

/// A variable's name, and whether it has the `*` modifier.
fn parse_variable(variable: &str) -> Result<(&str, bool), String> {
    let (name, explodes) = match (variable.strip_suffix('*'), variable.split_once(':')) {
        (Some(name), _) => (name, true),
        (_, Some((name, length))) if length.parse::<u16>().is_ok() => (name, false),
        _ => (variable, false),
    };
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "_.%".contains(c)) {
        return Err(format!("{variable:?} is not a variable; use letters, digits and `_`"));
    }
    Ok((name, explodes))
}

#[cfg(test)]
mod tests {
    use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

    use super::*;
    use crate::text::tests::sample;

    fn variables(template: &str, uri: &str) -> Option<String> {
        let found = UriTemplate::parse(template).unwrap().matches(uri)?;
        Some(found.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn each_operator_takes_its_own_part() {
        for (template, uri, expected) in [
            ("notes://{name}", "notes://a%20b", Some("name=a b")),
            ("notes://{name}", "notes://a/b", None),
            ("notes://{name}", "notes://", None),
            ("notes://{name}", "notes://%ff", None),
            ("file:///{+path}", "file:///a/b.txt", Some("path=a/b.txt")),
            ("x://{name}{.ext}", "x://a.b.c", Some("name=a.b ext=c")),
            ("x://h{/parts*}{?q,n}", "x://h/a/b?n=1&z=2", Some("parts=a/b n=1")),
            ("x://h{?q}{&n}", "x://h", Some("")),
        ] {
            assert_eq!(variables(template, uri).as_deref(), expected, "{template} on {uri}");
        }
    }

    #[test]
    fn matching_undoes_expansion() {
        let forms = [("/{@}", "/"), ("{/@}", "/"), ("{.@}", "."), ("{;@}", ";@="), ("/x/{+@}", "/x/")];
        let endings = [("{?@}", "?@="), ("{#@}", "#"), ("/{@}", "/")];
        let mut rng = fastrand::Rng::with_seed(12);
        for _ in 0..400 {
            let (mut template, mut uri, mut expected) = ("t://h".to_owned(), "t://h".to_owned(), Vec::new());
            let chosen = [forms[rng.usize(..forms.len())], endings[rng.usize(..endings.len())]];
            for (name, (form, lead)) in ["a", "b"].into_iter().zip(chosen) {
                let value = "v".to_owned()
                    + &sample(&mut rng, &["/", "?", "#", "é", " ", "%", ".", ",", "&", "="], 4);
                template += &form.replace('@', name);
                uri +=
                    &format!("{}{}", lead.replace('@', name), utf8_percent_encode(&value, NON_ALPHANUMERIC));
                expected.push(format!("{name}={value}"));
            }
            assert_eq!(variables(&template, &uri), Some(expected.join(" ")), "{template} on {uri}");
        }
    }

    #[test]
    fn whatever_parses_also_compiles() {
        let pieces = ["{", "}", "{a}", "{+b*}", "{;c.d}", "?", "(", "[", "\\", ",", ":3", "é", "a"];
        let mut rng = fastrand::Rng::with_seed(13);
        for _ in 0..2_000 {
            let text = sample(&mut rng, &pieces, 6);
            if let Ok(template) = UriTemplate::parse(&text) {
                let regex = Regex::new(&template.pattern).unwrap();
                assert_eq!(regex.captures_len(), template.captures.len() + 1, "{text}");
            }
        }
    }
}
