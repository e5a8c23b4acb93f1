package corral

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"iter"

	"corral/internal/abi"
)

// Bucket names a durable map for one plugin and one user, as in Bucket[[]string]("lists").
// Values of type string or []byte are kept as they are, and others as JSON. It needs the Store grant.
type Bucket[T any] string

// ErrStoreDenied means that the plugin has no Store grant, or that this call is read-only.
var ErrStoreDenied = errors.New("access to the store was denied")

func storeError(err abi.KeyvalueError) error {
	switch err.Tag {
	case abi.KeyvalueErrorAccessDenied:
		return ErrStoreDenied
	case abi.KeyvalueErrorNoSuchStore:
		return errors.New("the host has no such bucket")
	}
	return errors.New(err.Other)
}

func stored[T any](result abi.Result[T, abi.KeyvalueError]) (T, error) {
	if result.Failed() {
		return result.Ok, storeError(result.Err)
	}
	return result.Ok, nil
}

// inBucket opens a bucket for one operation, so that authors have no handle to close.
func inBucket[T, R any](name Bucket[T], operate func(abi.KeyvalueBucket) abi.Result[R, abi.KeyvalueError]) (none R, _ error) {
	bucket, err := stored(abi.KeyvalueOpen(string(name)))
	if err != nil {
		return none, err
	}
	defer bucket.Drop()
	return stored(operate(bucket))
}

type storeStatus = abi.Result[abi.Unit, abi.KeyvalueError]

func (Bucket[T]) marshal(value T) ([]byte, error) {
	switch raw := any(&value).(type) {
	case *string:
		return []byte(*raw), nil
	case *[]byte:
		return *raw, nil
	}
	return json.Marshal(value)
}

func (Bucket[T]) unmarshal(key string, data *[]byte) (value T, found bool, err error) {
	if data == nil {
		return value, false, nil
	}
	switch raw := any(&value).(type) {
	case *string:
		*raw = string(*data)
	case *[]byte:
		*raw = bytes.Clone(*data)
	default:
		if err := json.Unmarshal(*data, raw); err != nil {
			return value, true, fmt.Errorf("the stored value of %q does not fit its type: %w", key, err)
		}
	}
	return value, true, nil
}

// Get gives the value of key, and whether there is one.
func (b Bucket[T]) Get(key string) (value T, found bool, err error) {
	data, err := inBucket(b, func(it abi.KeyvalueBucket) abi.Result[*[]byte, abi.KeyvalueError] { return it.Get(key) })
	if err != nil {
		return value, false, err
	}
	return b.unmarshal(key, data)
}

// Has reports whether key has a value.
func (b Bucket[T]) Has(key string) (bool, error) {
	return inBucket(b, func(it abi.KeyvalueBucket) abi.Result[bool, abi.KeyvalueError] { return it.Exists(key) })
}

// Set adds or replaces a value. Use Update when it depends on the old one.
func (b Bucket[T]) Set(key string, value T) error {
	data, err := b.marshal(value)
	if err == nil {
		_, err = inBucket(b, func(it abi.KeyvalueBucket) storeStatus { return it.Set(key, data) })
	}
	return err
}

// Delete removes keys in one transaction. A missing key is no error.
func (b Bucket[T]) Delete(keys ...string) error {
	_, err := inBucket(b, func(it abi.KeyvalueBucket) storeStatus { return abi.KeyvalueDeleteMany(it, keys) })
	return err
}

// GetMany reads keys in one transaction, and leaves out those that have no value.
func (b Bucket[T]) GetMany(keys ...string) (map[string]T, error) {
	pairs, err := inBucket(b, func(it abi.KeyvalueBucket) abi.Result[[]abi.Tuple[string, *[]byte], abi.KeyvalueError] {
		return abi.KeyvalueGetMany(it, keys)
	})
	values := make(map[string]T, len(pairs))
	for _, pair := range pairs {
		if value, found, err := b.unmarshal(pair.First, pair.Second); err != nil {
			return nil, err
		} else if found {
			values[pair.First] = value
		}
	}
	return values, err
}

// SetMany writes values in one transaction.
func (b Bucket[T]) SetMany(values map[string]T) error {
	var pairs []abi.Tuple[string, []byte]
	for key, value := range values {
		data, err := b.marshal(value)
		if err != nil {
			return err
		}
		pairs = append(pairs, abi.Tuple[string, []byte]{First: key, Second: data})
	}
	_, err := inBucket(b, func(it abi.KeyvalueBucket) storeStatus { return abi.KeyvalueSetMany(it, pairs) })
	return err
}

// Keys gives the keys that sort after the given one, or all if that is empty, in the order of
// their bytes. An error ends the sequence.
func (b Bucket[T]) Keys(after string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for cursor := optional(after); ; {
			page, err := inBucket(b, func(it abi.KeyvalueBucket) abi.Result[abi.KeyvalueKeyResponse, abi.KeyvalueError] {
				return it.ListKeys(cursor)
			})
			if err != nil {
				yield("", err)
				return
			}
			for _, key := range page.Keys {
				if !yield(key, nil) {
					return
				}
			}
			if cursor = page.Cursor; cursor == nil {
				return
			}
		}
	}
}

// Increment adds to a counter, which starts at 0 and is kept as decimal text, and gives the sum.
func (b Bucket[T]) Increment(key string, delta int64) (int64, error) {
	return inBucket(b, func(it abi.KeyvalueBucket) abi.Result[int64, abi.KeyvalueError] {
		return abi.KeyvalueIncrement(it, key, delta)
	})
}

// Update replaces a value by compare-and-swap, and gives the new one. It runs change again when
// another call wrote first, so change must have no other effect.
func (b Bucket[T]) Update(key string, change func(old T, found bool) (T, error)) (none T, _ error) {
	read, err := inBucket(b, func(it abi.KeyvalueBucket) abi.Result[abi.KeyvalueCas, abi.KeyvalueError] {
		return abi.KeyvalueCasNew(it, key)
	})
	if err != nil {
		return none, err
	}
	for {
		value, data, err := b.changed(read, key, change)
		if err != nil {
			read.Drop()
			return none, err
		}
		switch swap := abi.KeyvalueSwap(read, data); {
		case !swap.Failed():
			return value, nil
		case swap.Err.Tag == abi.KeyvalueCasErrorStoreError:
			return none, storeError(swap.Err.StoreError)
		default:
			read = swap.Err.CasFailed
		}
	}
}

func (b Bucket[T]) changed(read abi.KeyvalueCas, key string, change func(T, bool) (T, error)) (value T, data []byte, err error) {
	current, err := stored(read.Current())
	if err != nil {
		return value, nil, err
	}
	old, found, err := b.unmarshal(key, current)
	if err == nil {
		value, err = change(old, found)
	}
	if err == nil {
		data, err = b.marshal(value)
	}
	return value, data, err
}
