// The durable store. Each function opens its bucket, so that no handle outlives a call.
#include "wire.h"

typedef wasi_keyvalue_store_error_t store_error;

typedef struct {
    wasi_keyvalue_store_own_bucket_t owned;
    wasi_keyvalue_store_borrow_bucket_t bucket;
    sdk_string_t key;
    store_error error;
} visit;

static corral_status explain(const store_error *error) {
    if (error->tag == WASI_KEYVALUE_STORE_ERROR_OTHER) {
        return corral_fail("the store failed: %s", from_wire(error->val.other).ptr);
    }
    return corral_fail("the store is not granted, or this call may only read it");
}

static corral_status enter(visit *store, const char *bucket, corral_str key) {
    // Mending a key could make two keys one.
    *store = (visit){.key = wire_str(key)};
    if ((const char *)store->key.ptr != key.ptr)
        return corral_invalid_argument("a key must be UTF-8");
    sdk_string_t name = wire_str(corral_cstr(bucket));
    if (!wasi_keyvalue_store_open(&name, &store->owned, &store->error))
        return explain(&store->error);
    store->bucket = wasi_keyvalue_store_borrow_bucket(store->owned);
    return CORRAL_OK;
}

static corral_status leave(visit *store, bool worked) {
    wasi_keyvalue_store_bucket_drop_own(store->owned);
    return worked ? CORRAL_OK : explain(&store->error);
}

corral_status corral_store_get(const char *bucket, corral_str key, corral_str *value) {
    visit store;
    CORRAL_TRY(enter(&store, bucket, key));
    sdk_option_list_u8_t found = {0};
    bool worked =
        wasi_keyvalue_store_method_bucket_get(store.bucket, &store.key, &found, &store.error);
    *value = from_optional_bytes(found);
    return leave(&store, worked);
}

corral_status corral_store_set(const char *bucket, corral_str key, corral_str value) {
    visit store;
    CORRAL_TRY(enter(&store, bucket, key));
    sdk_list_u8_t bytes = wire_bytes(value);
    return leave(&store, wasi_keyvalue_store_method_bucket_set(store.bucket, &store.key, &bytes,
                                                               &store.error));
}

corral_status corral_store_delete(const char *bucket, corral_str key) {
    visit store;
    CORRAL_TRY(enter(&store, bucket, key));
    return leave(&store,
                 wasi_keyvalue_store_method_bucket_delete(store.bucket, &store.key, &store.error));
}

corral_status corral_store_increment(const char *bucket, corral_str key, int64_t delta,
                                     int64_t *sum) {
    visit store;
    CORRAL_TRY(enter(&store, bucket, key));
    return leave(&store, wasi_keyvalue_atomics_increment(store.bucket, &store.key, delta, sum,
                                                         &store.error));
}

corral_status corral_store_keys(const char *bucket, const corral_json **keys) {
    visit store;
    CORRAL_TRY(enter(&store, bucket, (corral_str){0}));
    corral_json *all = corral_json_array();
    *keys = all;
    wasi_keyvalue_store_key_response_t page = {0};
    do {
        sdk_option_string_t cursor = page.cursor;
        if (!wasi_keyvalue_store_method_bucket_list_keys(
                store.bucket, cursor.is_some ? &cursor.val : NULL, &page, &store.error)) {
            return leave(&store, false);
        }
        for (size_t at = 0; at < page.keys.len; at++)
            corral_json_push(all, corral_json_str(from_wire(page.keys.ptr[at])));
    } while (page.cursor.is_some);
    return leave(&store, true);
}

static corral_status swap(wasi_keyvalue_atomics_own_cas_t cas, corral_change *change, void *data,
                          corral_str *value) {
    for (;;) {
        sdk_option_list_u8_t current = {0};
        store_error error;
        bool read = wasi_keyvalue_atomics_method_cas_current(wasi_keyvalue_atomics_borrow_cas(cas),
                                                             &current, &error);
        *value = from_optional_bytes(current);
        corral_status status = read ? change(value, data) : explain(&error);
        if (status || !value->ptr) {
            wasi_keyvalue_atomics_cas_drop_own(cas);
            return status;
        }
        sdk_list_u8_t bytes = wire_bytes(*value);
        wasi_keyvalue_atomics_cas_error_t lost;
        if (wasi_keyvalue_atomics_swap(cas, &bytes, &lost)) return CORRAL_OK;
        if (lost.tag == WASI_KEYVALUE_ATOMICS_CAS_ERROR_STORE_ERROR)
            return explain(&lost.val.store_error);
        cas = lost.val.cas_failed;
    }
}

corral_status corral_store_update(const char *bucket, corral_str key, corral_change *change,
                                  void *data, corral_str *written) {
    visit store;
    CORRAL_TRY(enter(&store, bucket, key));
    wasi_keyvalue_atomics_own_cas_t cas;
    bool began = wasi_keyvalue_atomics_static_cas_new(store.bucket, &store.key, &cas, &store.error);
    corral_str value = {0};
    corral_status status = began ? swap(cas, change, data, &value) : CORRAL_OK;
    if (written) *written = value;
    CORRAL_TRY(leave(&store, began));
    return status;
}
