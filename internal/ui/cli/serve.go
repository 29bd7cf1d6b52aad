package cli

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"podc.dev/podc/internal/inspect/live"
	"podc.dev/podc/internal/ui/print/report"
	"podc.dev/podc/internal/ui/web"
)

// serverFlags are the flags of the commands that offer the API.
type serverFlags struct {
	listen string
	auth   bool
}

func addServerFlags(cmd *cobra.Command, address string) *serverFlags {
	f := &serverFlags{}
	cmd.Flags().StringVar(&f.listen, "listen", address, "offer the dashboard, API, metrics and probes on `ADDR`")
	cmd.Flags().BoolVar(&f.auth, "auth", false, "ask callers for Kubernetes tokens; any address but loopback needs it")
	return f
}

// open completes the options from the flags and the environment, and starts to listen.
func (f *serverFlags) open(options web.Options) (*web.Server, net.Listener, error) {
	options.Auth, options.Origins = f.auth, os.Getenv("CORS_ALLOWED_ORIGINS")
	text := os.Getenv("PODC_METRICS_DETAIL")
	if text != "" {
		var err error
		if options.MetricsDetail, err = strconv.ParseBool(text); err != nil {
			return nil, nil, fmt.Errorf("PODC_METRICS_DETAIL must be true or false, not %q", text)
		}
	}
	s, err := web.New(options)
	if err != nil {
		return nil, nil, err
	}
	listener, err := s.Listen(f.listen)
	if err != nil {
		return nil, nil, fmt.Errorf("--listen: %w", err)
	}
	return s, listener, nil
}

func newServeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve [DIR]",
		Short: "Offer a live dashboard and a read-only API",
		Long: `Offer a live dashboard and a read-only API.

It prints its address, follows the cluster and the tree's files, and writes to neither.
With --cluster NAME it needs no checkout, and follows what is applied.

CORS_ALLOWED_ORIGINS lists the web origins that may read the API, with commas
between. PODC_METRICS_DETAIL=true (beta) adds metrics for each object.`,
		Example: `  podc serve --sandbox examples/quickstart
  podc serve --listen :8080 --auth`,
		Args: cobra.MaximumNArgs(1),
	}
	state, flags := addStateFlags(cmd), addServerFlags(cmd, "127.0.0.1:7632")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		collectSooner()
		tree, config, err := state.load(cmd, args, 0)
		if err != nil {
			return err
		}
		board, err := live.NewBoard(config)
		if err != nil {
			return err
		}
		s, listener, err := flags.open(web.Options{Board: board, Cluster: config.REST})
		if err != nil {
			return err
		}
		group, ctx := errgroup.WithContext(cmd.Context())
		empty := board.Current()
		group.Go(func() error { return state.follow(ctx, board, tree, treeDir(args, 0)) })
		select {
		case <-empty.Superseded:
		case <-ctx.Done():
		}
		group.Go(func() error { return s.Serve(ctx, listener) })
		fmt.Fprintf(cmd.OutOrStdout(), "http://%s/\n", listener.Addr())
		printErrorChanges(ctx, cmd.ErrOrStderr(), board)
		return engineFailure(cmd, group.Wait())
	}
	return cmd
}

// printErrorChanges tells when the tree or the cluster goes wrong, and when it recovers, until ctx ends.
func printErrorChanges(ctx context.Context, w io.Writer, board *live.Board) {
	var tree, cluster string
	for {
		s := board.Current()
		switch s.TreeError {
		case tree:
		case "":
			fmt.Fprintln(w, "The tree compiles again.")
		default:
			fmt.Fprintln(w, "The tree does not compile, so the last good one is shown:")
			for line := range strings.SplitSeq(s.TreeError, "\n") {
				fmt.Fprintln(w, " ", report.Printable(line))
			}
		}
		if s.ClusterError != "" && cluster == "" {
			fmt.Fprintln(w, "The cluster cannot be read:", report.Printable(s.ClusterError))
		} else if s.ClusterError == "" && cluster != "" {
			fmt.Fprintln(w, "The cluster can be read again.")
		}
		tree, cluster = s.TreeError, s.ClusterError
		select {
		case <-ctx.Done():
			return
		case <-s.Superseded:
		}
	}
}
