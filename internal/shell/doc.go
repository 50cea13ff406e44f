// Package shell runs a command line that a user has typed, under the system's own shell.
package shell
