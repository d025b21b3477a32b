package script

import (
	"reflect"
	"unsafe"

	"modernc.org/libc"
	engine "modernc.org/libquickjs"
	"modernc.org/quickjs"
)

// A rejection is that of a promise which has no handler yet.
type rejection struct {
	number int
	reason engine.TJSValue
}

// A process runs one script, and the engine's callback cannot be a closure.
var (
	unhandled  = make(map[engine.TJSValue]rejection) // by promise
	rejections int
)

// trackRejections has the engine report each rejection, also an async function's, which no JavaScript can see.
// Package quickjs does not offer that, so this goes to the engine under it.
// The host function __unhandled says whether one is left, and puts the first one's reason in the global __reason.
func trackRejections(vm *quickjs.VM) error {
	tls := libc.NewTLS()
	ctx := uintptr(reflect.ValueOf(vm).Elem().FieldByName("cContext").Uint())
	callback := noteRejection
	address := *(*uintptr)(unsafe.Pointer(&callback)) // the engine takes a func value as a number
	engine.XJS_SetHostPromiseRejectionTracker(tls, engine.XJS_GetRuntime(tls, ctx), address, 0)
	return vm.RegisterHostFunc("__unhandled", func([]any) (any, error) {
		if len(unhandled) == 0 {
			return false, nil
		}
		first := rejection{number: rejections}
		for _, r := range unhandled {
			if r.number <= first.number {
				first = r
			}
		}
		name, err := libc.CString("__reason")
		if err == nil {
			reason := engine.XDupValue(tls, ctx, first.reason)
			engine.XJS_SetPropertyStr(tls, ctx, engine.XJS_GetGlobalObject(tls, ctx), name, reason)
		}
		return true, err
	})
}

// noteRejection keeps the promise alive while it is listed, so that no other gets its address.
func noteRejection(tls *libc.TLS, ctx uintptr, promise, reason engine.TJSValue, handled int32, _ uintptr) {
	if handled == 0 {
		rejections++
		unhandled[engine.XDupValue(tls, ctx, promise)] = rejection{rejections, engine.XDupValue(tls, ctx, reason)}
	} else if r, listed := unhandled[promise]; listed {
		delete(unhandled, promise)
		engine.XFreeValue(tls, ctx, r.reason)
		engine.XFreeValue(tls, ctx, promise)
	}
}
