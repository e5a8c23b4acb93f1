// What a handler tells the client while it runs.
#include "wire.h"

void corral_progress(double done, double total, const char *message) {
    sdk_string_t text = wire_str(corral_cstr(message));
    corral_plugin_host_progress(done, total > 0 ? &total : NULL, message ? &text : NULL);
}

void corral_log_json(corral_log_level level, const corral_json *data) {
    sdk_string_t text = wire_json(data);
    corral_plugin_host_log((uint8_t)level, NULL, &text);
}

void corral_log(corral_log_level level, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    corral_str text = corral_vformat(format, arguments);
    va_end(arguments);
    corral_log_json(level, corral_json_str(text));
}

void corral_resource_updated(corral_str uri) {
    sdk_string_t text = wire_str(uri);
    corral_plugin_host_resource_updated(&text);
}

void corral_resources_changed(void) {
    corral_plugin_host_list_changed(CORRAL_PLUGIN_HOST_LIST_KIND_RESOURCES);
}
