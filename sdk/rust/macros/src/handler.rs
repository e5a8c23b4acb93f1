//! An annotated function, taken apart.

use crate::options::{Options, optional};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{Attribute, Error, Expr, FnArg, Ident, ItemFn, Lit, Meta, Pat, Result, Type};

pub struct Handler {
    /// The function, less the attributes that Rust allows on no parameter.
    pub function: ItemFn,
    parameters: Vec<Parameter>,
}

pub struct Parameter {
    pub ident: Ident,
    /// The declared type, less any `&`.
    pub ty: Type,
    pub borrowed: bool,
    pub attributes: Vec<Attribute>,
}

const PARAMETER_ATTRIBUTES: [&str; 7] = ["doc", "default", "serde", "schemars", "arguments", "uri", "title"];

impl Handler {
    pub fn new(mut function: ItemFn) -> Result<Self> {
        let signature = &mut function.sig;
        if signature.asyncness.is_some() || !signature.generics.params.is_empty() {
            let message = "a handler is a plain function: not async, and not generic";
            return Err(Error::new_spanned(&signature.ident, message));
        }
        let parameters = signature.inputs.iter_mut().map(Parameter::extract);
        Ok(Self { parameters: parameters.collect::<Result<_>>()?, function })
    }

    /// The parameters other than the context, which may carry only the `allowed` attributes.
    pub fn inputs(&self, allowed: &[&str]) -> Result<Vec<&Parameter>> {
        let inputs = self.parameters.iter().filter(|p| !p.is_context());
        for attribute in inputs.clone().flat_map(|input| &input.attributes) {
            let is = |name: &&str| attribute.path().is_ident(name);
            if !is(&"doc") && !allowed.iter().any(is) {
                let message = "this attribute has no meaning for this kind of handler";
                return Err(Error::new_spanned(attribute, message));
            }
        }
        Ok(inputs.collect())
    }

    /// Calls the function with `__context` and one value for each input, and unwraps any `Result`.
    pub fn call(&self, values: impl IntoIterator<Item = TokenStream>) -> TokenStream {
        let mut values = values.into_iter();
        let arguments =
            self.parameters.iter().map(|parameter| match (parameter.is_context(), parameter.borrowed) {
                (true, true) => quote!(__context),
                (true, false) => quote!(__context.clone()),
                (false, borrowed) => {
                    let (borrow, value) = (borrowed.then(|| quote!(&)), values.next());
                    quote!(#borrow #value)
                }
            });
        let (function, probe) = (&self.function.sig.ident, self.probe());
        quote!(#probe.settle(#function(#(#arguments),*))?)
    }

    /// Like `call`, but gives a `Round`.
    pub fn call_round(&self, values: impl IntoIterator<Item = TokenStream>) -> TokenStream {
        let (call, probe) = (self.call(values), self.probe());
        quote!(#probe.settled().round(#call))
    }

    /// A `Probe` for the returned type, inside any `Result` and `Round`.
    pub fn value_probe(&self) -> TokenStream {
        let probe = self.probe();
        quote!(#probe.settled().rounded())
    }

    fn probe(&self) -> TokenStream {
        match &self.function.sig.output {
            syn::ReturnType::Default => quote!(__sdk::Probe::<()>::NEW),
            syn::ReturnType::Type(_, ty) => quote!(__sdk::Probe::<#ty>::NEW),
        }
    }

    pub fn name(&self, options: &mut Options) -> TokenStream {
        let own = self.function.sig.ident.unraw().to_string();
        options.take("name").map_or_else(|| quote!(#own), |name| quote!(#name))
    }

    /// The fields that tools, resources and prompts all have, `name` aside.
    pub fn shared_fields(&self, options: &mut Options) -> Result<TokenStream> {
        let title = options.text("title");
        let description = match options.take("description") {
            Some(text) => optional(Some(quote!((#text).to_string()))),
            None => description(&self.function.attrs),
        };
        let (icons, meta) = (options.list("icons")?, options.text("meta"));
        Ok(quote!(title: #title, description: #description, icons: vec![#(#icons),*], meta: #meta))
    }

    /// Declares the constant that `plugin!` looks for.
    pub fn entry(&self, kind: TokenStream, body: TokenStream) -> TokenStream {
        let constant = entry_name(&self.function.sig.ident);
        quote! {
            #[doc(hidden)]
            #[allow(non_upper_case_globals)]
            pub(crate) const #constant: ::corral_sdk::__private::#kind = {
                use ::corral_sdk::__private as __sdk;
                #[allow(unused_imports)]
                use __sdk::fallbacks::*;
                #body
            };
        }
    }
}

impl Parameter {
    fn extract(input: &mut FnArg) -> Result<Self> {
        let FnArg::Typed(input) = input else {
            return Err(Error::new_spanned(input, "a handler takes no `self`"));
        };
        let Pat::Ident(pattern) = &*input.pat else {
            return Err(Error::new_spanned(&input.pat, "name this parameter"));
        };
        let is_ours = |attribute: &mut Attribute| {
            let path = attribute.path();
            PARAMETER_ATTRIBUTES.iter().any(|name| path.is_ident(name))
        };
        let (ty, borrowed) = match &*input.ty {
            Type::Reference(reference) => ((*reference.elem).clone(), true),
            owned => (owned.clone(), false),
        };
        Ok(Self {
            ident: pattern.ident.clone(),
            ty,
            borrowed,
            attributes: input.attrs.extract_if(.., is_ours).collect(),
        })
    }

    pub fn name(&self) -> String {
        self.ident.unraw().to_string()
    }

    pub fn is_type(&self, name: &str) -> bool {
        matches!(&self.ty, Type::Path(ty) if ty.path.segments.last().is_some_and(|last| last.ident == name))
    }

    fn is_context(&self) -> bool {
        self.is_type("Context")
    }

    pub fn owned_type(&self) -> TokenStream {
        let ty = &self.ty;
        match ty {
            Type::Slice(slice) => {
                let item = &slice.elem;
                quote!(::std::vec::Vec<#item>)
            }
            _ if self.is_type("str") => quote!(::std::string::String),
            _ if self.is_type("Path") => quote!(::std::path::PathBuf),
            _ => quote!(#ty),
        }
    }

    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|a| a.path().is_ident(name))
    }

    /// The value in `#[default(..)]`. A string literal is converted to the parameter's type.
    pub fn default(&self) -> Result<Option<TokenStream>> {
        let Some(attribute) = self.attribute("default") else {
            return Ok(None);
        };
        let value: Expr = attribute.parse_args()?;
        Ok(Some(match string_literal(&value) {
            Some(_) => quote!(#value.into()),
            None => quote!(#value),
        }))
    }

    /// Parses this parameter out of `__texts`, a list of names and values.
    pub fn parse_from_texts(&self) -> Result<TokenStream> {
        let (name, ty) = (self.name(), self.owned_type());
        Ok(match self.default()? {
            Some(value) => {
                quote!(__sdk::optional_text::<#ty>(__texts, #name)?.unwrap_or_else(|| #value))
            }
            None if self.is_type("Option") => quote!(__sdk::optional_text(__texts, #name)?),
            None => quote!(__sdk::required_text::<#ty>(__texts, #name)?),
        })
    }
}

pub fn entry_name(function: &Ident) -> Ident {
    format_ident!("__corral_{}", function, span = function.span())
}

pub fn string_literal(expression: &Expr) -> Option<String> {
    match expression {
        Expr::Lit(literal) => match &literal.lit {
            Lit::Str(text) => Some(text.value()),
            _ => None,
        },
        _ => None,
    }
}

/// The doc comment, as an expression of type `Option<String>`.
pub fn description(attributes: &[Attribute]) -> TokenStream {
    let lines: Vec<String> = attributes
        .iter()
        .filter_map(|attribute| match &attribute.meta {
            Meta::NameValue(pair) if pair.path.is_ident("doc") => string_literal(&pair.value),
            _ => None,
        })
        .map(|line| line.strip_prefix(' ').unwrap_or(&line).to_owned())
        .collect();
    let text = lines.join("\n");
    let text = text.trim();
    optional((!text.is_empty()).then(|| quote!(#text.to_owned())))
}
