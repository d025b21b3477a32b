// Package rpc is one end of a JSON-RPC 2.0 connection, one message a line. It
// holds everything that is done to sourcegraph/jsonrpc2, and knows nothing of
// the methods that it carries.
//
// Start with [Open]. Either end may send requests. Callers may rely on this:
//
//   - Ids, params and results pass through byte for byte.
//   - A line that is not a message gets an error, and the connection goes on.
//   - Requests run concurrently, up to [MaxRequests]. A panic fails only its own.
//   - The method "cancel" is built in. It cancels the request whose id is in
//     its params, or all of them, and answers {"cancelled": count}.
//   - A peer that closes only its writing side still gets its answers. One that
//     closes the connection cancels its requests.
//   - Sending never blocks. While a peer is behind with its reading, its
//     requests wait their turn, but its answers and cancels are still read. It
//     is disconnected only if it stops reading altogether.
//   - With a [Spill], the results that it has not read wait on disk beyond a bound.
//
// # What is done to jsonrpc2
//
// The library would decode each payload a dozen times, sort its keys, round its
// id and hang up on a bad line. So it is shown a stub of each message, and its
// OnRecv and OnSend hooks swap the real parts in. That uses only its public API,
// but depends on when the hooks run, which library_test.go pins. The stubs can
// go once the library leaves ids and payloads undecoded.
package rpc
