//! The `key = value` pairs that every macro takes.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::{Parse, ParseStream};
use syn::{Error, Expr, Ident, Result, Token, parse_quote};

pub struct Options {
    given: Vec<(Ident, Expr)>,
    /// The keys that the macro has asked for, to list when another is given.
    known: Vec<&'static str>,
}

impl Parse for Options {
    fn parse(input: ParseStream) -> Result<Self> {
        let mut given: Vec<(Ident, Expr)> = Vec::new();
        while !input.is_empty() {
            let key: Ident = input.parse()?;
            if given.iter().any(|(earlier, _)| *earlier == key) {
                return Err(Error::new(key.span(), format!("`{key}` is given twice")));
            }
            let value = match input.parse::<Option<Token![=]>>()? {
                Some(_) => input.parse()?,
                None => parse_quote!(true),
            };
            given.push((key, value));
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        let known = Vec::new();
        Ok(Self { given, known })
    }
}

impl Options {
    pub fn take(&mut self, key: &'static str) -> Option<Expr> {
        self.known.push(key);
        let index = self.given.iter().position(|(name, _)| name == key)?;
        Some(self.given.remove(index).1)
    }

    /// The items of `key = [..]`.
    pub fn list(&mut self, key: &'static str) -> Result<Vec<Expr>> {
        match self.take(key) {
            None => Ok(Vec::new()),
            Some(Expr::Array(array)) => Ok(array.elems.into_iter().collect()),
            Some(other) => Err(Error::new_spanned(other, format!("write `{key} = [..]`"))),
        }
    }

    /// An expression of type `Option<T>`.
    pub fn optional(&mut self, key: &'static str) -> TokenStream {
        optional(self.take(key))
    }

    /// An expression of type `Option<String>`.
    pub fn text(&mut self, key: &'static str) -> TokenStream {
        optional(self.take(key).map(|value| quote!((#value).to_string())))
    }

    pub fn finish(self) -> Result<()> {
        let Some((key, _)) = self.given.first() else {
            return Ok(());
        };
        let advice = match self.known.as_slice() {
            [] => "this macro takes none".to_owned(),
            known => format!("the options are: {}", known.join(", ")),
        };
        let message = format!("unknown option `{key}`; {advice}");
        Err(Error::new(key.span(), message))
    }
}

pub fn optional(value: Option<impl quote::ToTokens>) -> TokenStream {
    match value {
        Some(value) => quote!(::core::option::Option::Some(#value)),
        None => quote!(::core::option::Option::None),
    }
}
