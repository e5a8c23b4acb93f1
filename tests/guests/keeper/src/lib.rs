//! Uses its store and settings as it is told, and keeps handles from one call to the next.

mod handles;
mod settings;
mod store;

use corral_sdk::Setting;

corral_sdk::plugin! {
    name = name(),
    tools = [
        store::get,
        store::set,
        store::delete,
        store::get_many,
        store::set_many,
        store::delete_many,
        store::key_page,
        store::keys,
        store::increment,
        store::push,
        store::change,
        store::change_read_only,
        settings::settings,
        settings::text_of,
        handles::keep,
        handles::use_kept,
        handles::use_kept_read_only,
        handles::use_kept_closed_world,
    ],
    resources = [store::change_in_resource],
    prompts = [store::change_in_prompt],
    settings = [
        Setting::new::<String>("greeting", "What to say first.").with_default("hello"),
        Setting::new::<u32>("retries", "How often to try again.").with_default(3),
        Setting::new::<bool>("verbose", "Whether to say more."),
        Setting::new::<f64>("ratio", "How much to keep."),
        Setting::new::<Vec<String>>("labels", "What to mark things with."),
        Setting::new::<settings::Window>("window", "The size to draw at."),
        Setting { required: name().ends_with('b'), ..Setting::new::<String>("account", "Whose things to keep.") },
    ],
}

/// Tests turn a copy into another plugin by changing the last letter in its bytes, which the
/// compiler must therefore not see through.
fn name() -> &'static str {
    std::hint::black_box("keeper-edition-a")
}
