package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	"k8s.io/klog/v2"

	"podc.dev/podc/internal/inspect/live"
	"podc.dev/podc/internal/model/view"
	"podc.dev/podc/internal/operate/controller"
	"podc.dev/podc/internal/rules/marks"
	"podc.dev/podc/internal/ui/print/report"
	"podc.dev/podc/internal/ui/web"
	"podc.dev/podc/runtime"
)

// controllerFlags are the flags of podc controller.
type controllerFlags struct {
	options   controller.Options
	cluster   *clusterFlags
	server    *serverFlags
	hooks     string
	logFormat string
	logLevel  slog.Level
	once      bool
}

func newControllerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "controller --source DIR|GIT-URL",
		Short: "Keep the cluster in step with a folder or a git repository",
		Long: `Keep the cluster in step with a folder or a git repository.

Replicas elect a leader. While one leads, apply, prune and delete are refused
until podc suspend.`,
		Example: `  podc controller --sandbox --source examples/quickstart
  podc controller --source ssh://git@git.example/ops/clusters --ref main --path home --git-secret deploy-key`,
		Args:   cobra.NoArgs,
		PreRun: outliveReaders,
	}
	vars := varsFlag{}
	f := &controllerFlags{cluster: addClusterFlags(cmd), server: addServerFlags(cmd, ""), options: controller.Options{Vars: vars}}
	flags, o := cmd.Flags(), &f.options
	flags.StringVar(&o.Source, "source", "", "the `DIR|GIT-URL` to follow")
	flags.StringVar(&o.Ref, "ref", "", "the `REF` to follow: a branch, tag or commit (default the repository's default branch)")
	flags.StringVar(&o.Path, "path", ".", "the tree's `FOLDER` in the source")
	flags.Var(vars, "var", "replace a declared var (repeatable)")
	flags.StringVar(&o.Namespace, "namespace", marks.StateNamespace,
		"the `NAMESPACE` of --git-secret, --webhook-secret and the last good revision")
	flags.StringVar(&o.GitSecret, "git-secret", "", "the Secret, by `NAME`, with git's token or SSH key")
	flags.StringVar(&o.WebhookSecret, "webhook-secret", "", "the Secret, by `NAME`, whose key token signs webhooks")
	flags.DurationVar(&o.Poll, "poll", 30*time.Second, "how often to ask the source for changes")
	flags.DurationVar(&o.Resync, "resync", 30*time.Second, "how often to look for work that was missed")
	flags.DurationVar(&o.Timeout, "timeout", runtime.DefaultTimeout, "how long to wait for one object")
	flags.IntVar(&o.Concurrency, "concurrency", 10, "how many instances to correct drift in at once")
	flags.StringVar(&f.hooks, "hooks-listen", "", "answer POST /webhook and POST /sync on `ADDR`")
	flags.StringVar(&f.logFormat, "log-format", "text", "the `FORMAT` of the log: text or json")
	flags.TextVar(&f.logLevel, "log-level", slog.LevelInfo, "the least `LEVEL` to log: debug, info, warn or error")
	flags.BoolVar(&f.once, "once", false, "make one pass, and stop")
	_ = cmd.MarkFlagRequired("source")
	cmd.MarkFlagsMutuallyExclusive("once", "hooks-listen")
	cmd.MarkFlagsMutuallyExclusive("once", "listen")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return f.run(cmd) }
	return cmd
}

func (f *controllerFlags) resolve(cmd *cobra.Command) (o controller.Options, err error) {
	o = f.options
	switch {
	case o.Source == "":
		return o, errors.New("--source is empty")
	case o.Poll <= 0 || o.Resync <= 0 || o.Timeout <= 0 || o.Concurrency <= 0:
		return o, errors.New("--poll, --resync, --timeout and --concurrency must be more than 0")
	case f.server.auth && f.server.listen == "":
		return o, errors.New("--auth needs --listen, or there is nothing to guard")
	case o.WebhookSecret != "" && f.hooks == "":
		return o, errors.New("--webhook-secret needs --hooks-listen, or no webhook can arrive")
	}
	if !cmd.Flags().Changed("timeout") {
		o.Timeout = 0
	}
	level := &slog.HandlerOptions{Level: f.logLevel}
	switch f.logFormat {
	case "text":
		o.Log = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), level))
	case "json":
		o.Log = slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), level))
	default:
		return o, fmt.Errorf("--log-format: %q is not a format: use text or json", f.logFormat)
	}
	if o.Cluster, err = f.cluster.config(cmd); err != nil {
		return o, err
	}
	if o.Program, err = os.Executable(); err != nil {
		return o, err
	}
	// A pod that restarts keeps its host name, and must not pass for its former self.
	host, _ := os.Hostname()
	o.Cluster.Holder = host + "-" + strings.ToLower(rand.Text()[:5])
	return o, nil
}

func (f *controllerFlags) run(cmd *cobra.Command) error {
	options, err := f.resolve(cmd)
	if err != nil {
		return err
	}
	collectNearPeak()
	klog.SetSlogLogger(options.Log.With("from", "client-go"))
	registry := prometheus.NewRegistry()
	options.Metrics = registry
	var board *live.Board
	if f.server.listen != "" {
		if board, err = live.NewBoard(options.Cluster); err != nil {
			return err
		}
		options.Show = board.Show
	}
	c, err := controller.New(options)
	if err != nil {
		return err
	}
	defer c.Close()
	needsCleanup(cmd)
	if f.once {
		overview, err := c.Once(cmd.Context())
		if overview != nil && overview.Waiting != nil {
			reasons := report.Printable(strings.Join(overview.Waiting.Reasons, "; "))
			fmt.Fprintf(cmd.OutOrStdout(), "Plan %s waits for approval: %s\n", overview.Waiting.Plan, reasons)
		}
		return engineFailure(cmd, err)
	}
	group, ctx := errgroup.WithContext(cmd.Context())
	if board != nil {
		s, listener, err := f.server.open(web.Options{Board: board, Cluster: options.Cluster.REST, Controller: true, Metrics: registry})
		if err != nil {
			return err
		}
		options.Log.Info("serving the dashboard and the API", "address", listener.Addr().String())
		group.Go(func() error { return s.Serve(ctx, listener) })
		group.Go(func() error {
			board.Track(ctx, func() view.Activity { return view.Activity{Controller: c.Overview(), Operations: c.Operations()} })
			return nil
		})
	}
	if f.hooks != "" {
		listener, err := net.Listen("tcp", f.hooks)
		if err != nil {
			return fmt.Errorf("--hooks-listen: %w", err)
		}
		options.Log.Info("listening for hooks", "address", listener.Addr().String())
		group.Go(func() error { return serveHooks(ctx, listener, c.Hooks()) })
	}
	group.Go(func() error { return c.Run(ctx) })
	return group.Wait()
}

func serveHooks(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, WriteTimeout: 2 * time.Minute}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	err := server.Serve(listener)
	if !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
