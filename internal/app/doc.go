// Package app holds what every interface asks of a backend: the requests, the
// answers, the Backend interface, and the rules that all backends share.
package app
