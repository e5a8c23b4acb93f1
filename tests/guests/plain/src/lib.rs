//! A component with no Corral interface, whose functions cover the WIT value types.

wit_bindgen::generate!();

use exports::acme::geo::lookup::{self, City, Climate};
use exports::acme::geo::routes::{self, TripBorrow};
use exports::acme::geo::values::{self, Access, Attempt, Integers, Shape};

struct Plain;

export!(Plain);

impl Guest for Plain {
    fn echo(text: String) -> String {
        text
    }
}

impl lookup::Guest for Plain {
    fn find_city(city_name: String) -> Result<City, String> {
        if city_name != "Windhoek" {
            return Err(format!("no city is called {city_name}"));
        }
        Ok(City {
            city_name,
            population: 486_000,
            climate: Climate::SemiArid,
            old_name: Some("Windhuk".into()),
        })
    }

    fn status() -> String {
        "lookup is up".into()
    }
}

struct Trip {
    length: u32,
}

impl routes::GuestTrip for Trip {
    fn new() -> Self {
        Self { length: 1 }
    }
}

impl routes::Guest for Plain {
    type Trip = Trip;

    fn trip_length(trip: TripBorrow<'_>) -> u32 {
        trip.get::<Trip>().length
    }

    fn status() -> String {
        "routes is up".into()
    }
}

macro_rules! identities {
    ($($name:ident: $type:ty,)*) => {
        $(fn $name(value: $type) -> $type { value })*
    };
}

impl values::Guest for Plain {
    identities! {
        same_bool: bool,
        same_integers: Integers,
        same_single: f32,
        same_double: f64,
        same_char: char,
        same_bytes: Vec<u8>,
        same_list: Vec<Vec<String>>,
        same_tuple: (String, i32, bool),
        same_option: Option<u32>,
        same_enum: Climate,
        same_variant: Shape,
        same_flags: Access,
        same_record: City,
        same_results: Attempt,
    }

    fn show(shape: Shape, access: Access, climate: Climate, count: Option<u32>) -> String {
        format!("{shape:?} {:03b} {climate:?} {count:?}", access.bits())
    }

    fn divide(dividend: i32, divisor: i32) -> Result<i32, String> {
        dividend.checked_div(divisor).ok_or_else(|| format!("cannot divide {dividend} by {divisor}"))
    }

    fn do_nothing() {}
}
