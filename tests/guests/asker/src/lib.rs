//! Asks every kind of question and sends every kind of notice. Tests grant it a folder as `/desk`.

mod changing;
mod deeds;
mod notices;
mod questions;

corral_sdk::plugin! {
    tools = [
        deeds::act,
        deeds::look,
        deeds::fetch,
        deeds::wait,
        deeds::cite,
        questions::greet,
        questions::ask,
        questions::nag,
        questions::give_up,
        questions::abilities,
        notices::count,
        notices::chatter,
        notices::announce,
        notices::relist,
    ],
    resources = [questions::greeting, notices::motto, notices::page],
    resource_list = notices::pages,
    prompts = [questions::introduce, notices::essay],
    completions = [notices::subjects, notices::tones, notices::page_names],
    dynamic = changing::FromDesk,
}
