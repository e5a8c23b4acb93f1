//! `#[resource_list]` and `#[completion]`: handlers that answer with a list and have no definition.

use crate::handler::{Handler, Parameter};
use crate::options::Options;
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, Result};

pub fn expand_resource_list(handler: &Handler, _: &mut Options) -> Result<TokenStream> {
    let cursor = sole_input(handler, "the cursor")?;
    let call = handler.call(cursor.map(|_| quote!(__cursor)));
    let body = quote!(|__context, __cursor| Ok(#call.into()));
    Ok(handler.entry(quote!(ResourceList), body))
}

pub fn expand_completion(handler: &Handler, options: &mut Options) -> Result<TokenStream> {
    let [prompt, template, argument] = ["prompt", "template", "argument"].map(|key| options.optional(key));
    let input = sole_input(handler, "the text so far or a `CompletionRequest`")?;
    let call = handler.call(input.map(|input| {
        if input.is_type("CompletionRequest") { quote!(__request) } else { quote!(__request.value) }
    }));
    let body = quote! {
        __sdk::Completion {
            prompt: #prompt,
            template: #template,
            argument: #argument,
            complete: |__context, __request| Ok(#call.into()),
        }
    };
    Ok(handler.entry(quote!(Completion), body))
}

fn sole_input<'a>(handler: &'a Handler, expected: &str) -> Result<Option<&'a Parameter>> {
    match handler.inputs(&[])?[..] {
        [] => Ok(None),
        [input] => Ok(Some(input)),
        [_, extra, ..] => {
            let message = format!("besides a `&Context`, this handler takes only {expected}");
            Err(Error::new_spanned(&extra.ident, message))
        }
    }
}
