//! `#[resource]`.

use crate::handler::{Handler, Parameter, string_literal};
use crate::options::Options;
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, Result};

pub fn expand(handler: &Handler, options: &mut Options) -> Result<TokenStream> {
    let uri = options.take("uri").as_ref().and_then(string_literal);
    let uri = uri.filter(|uri| uri.contains(':')).ok_or_else(|| {
        let message = "give a URI with a scheme, such as `#[resource(uri = \"notes://{name}\")]`";
        Error::new_spanned(&handler.function.sig.ident, message)
    })?;
    let name = handler.name(options);
    let shared = handler.shared_fields(options)?;
    let [mime_type, cache, annotations] =
        ["mime_type", "cache", "annotations"].map(|key| options.optional(key));
    let inputs = handler.inputs(&["default", "uri"])?;
    let values = inputs.iter().map(|input| value(input, &uri));
    let round = handler.call_round(values.collect::<Result<Vec<_>>>()?);
    let probe = handler.value_probe();
    let body = quote! {
        const __MIME_TYPE: Option<&str> = #mime_type;
        __sdk::Resource {
            uri: #uri,
            define: || ::corral_sdk::ResourceTemplate {
                uri_template: #uri.to_owned(),
                name: #name.to_owned(),
                mime_type: __MIME_TYPE.map(str::to_owned),
                annotations: #annotations,
                #shared
            },
            read: |__context, __uri, __texts| {
                let __defaults = __sdk::ReadDefaults {
                    uri: __uri,
                    mime_type: __MIME_TYPE,
                    cache: #cache,
                };
                #round.try_map(|__value| #probe.read_result(__value, __defaults))
            },
        }
    };
    Ok(handler.entry(quote!(Resource), body))
}

fn value(input: &Parameter, uri: &str) -> Result<TokenStream> {
    if input.attribute("uri").is_some() {
        return Ok(quote!(::std::string::String::from(__uri)));
    }
    let name = input.name();
    let expressions = uri.split(['{', '}']).skip(1).step_by(2);
    let mut words = expressions.flat_map(|e| e.split(|c: char| !c.is_alphanumeric() && c != '_'));
    if !words.any(|word| word == name) {
        let message = format!("`{uri}` has no variable `{name}`; for the whole URI, add `#[uri]`");
        return Err(Error::new_spanned(&input.ident, message));
    }
    input.parse_from_texts()
}
