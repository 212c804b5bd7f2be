package main

import (
	"fmt"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/weft/weft/internal/checks/api"
)

func TestCommandsAndFlagsAreKept(t *testing.T) {
	var features []string
	var visit func(*cobra.Command)
	visit = func(c *cobra.Command) {
		features = append(features, c.CommandPath())
		c.LocalFlags().VisitAll(func(f *pflag.Flag) {
			features = append(features, fmt.Sprintf("%s --%s %s, by default %q", c.CommandPath(), f.Name, f.Value.Type(), f.DefValue))
			if f.Shorthand != "" {
				features = append(features, fmt.Sprintf("%s -%s is --%s", c.CommandPath(), f.Shorthand, f.Name))
			}
		})
		for _, sub := range c.Commands() {
			visit(sub)
		}
	}
	root := newRootCommand()
	root.InitDefaultCompletionCmd()
	visit(root)
	api.Check(t, "../../api/cli.txt", features)
}
