//! Does what it is told, so that tests can see what the host lets through.

mod crash;
mod reach;
mod waste;

corral_sdk::plugin! {
    tools = [
        crash::count_calls,
        crash::panic,
        crash::recurse,
        crash::exit,
        reach::print,
        reach::read_stdin,
        reach::read_file,
        reach::write_file,
        reach::write_tersely,
        reach::http_get,
        reach::tcp_connect,
        reach::read_env,
        waste::spin,
        waste::compute,
        waste::sleep,
        waste::sleep_then_write,
        waste::allocate,
        waste::flood,
        waste::flood_stdout,
    ],
}
