// The operator's settings, as the types that the manifest declares.
#include "wire.h"

const corral_json *corral_setting(const char *name) {
    sdk_string_t key = wire_cstr(name);
    sdk_option_string_t found = {0};
    wasi_config_store_error_t error;
    if (!wasi_config_store_get(&key, &found, &error) || !found.is_some) return NULL;
    corral_str text = from_wire(found.val);
    EACH (setting, corral_manifest.settings, name) {
        if (strcmp(setting->name, name) != 0) continue;
        // A string arrives as it is, so only the table tells "12" from 12.
        bool is_string = setting->type == CORRAL_STRING && !setting->list;
        const corral_json *value = is_string ? NULL : corral_json_parse(text);
        return value ? corral_with_defaults(value, setting->fields) : corral_json_str(text);
    }
    return NULL;
}
