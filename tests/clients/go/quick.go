// Usage: quick MODEL, which is tests/models/tf2. This binding has eager handles but no eager ops.
package main

import (
	"fmt"
	"log"
	"os"
	"reflect"
	"strconv"
	"strings"

	tf "github.com/wamuir/graft/tensorflow"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func expect(what string, got *tf.Tensor, want any) {
	if !reflect.DeepEqual(got.Value(), want) {
		log.Fatalf("%s gave %v, not %v", what, got.Value(), want)
	}
}

// Turns "node:0" into that output.
func find(graph *tf.Graph, name string) tf.Output {
	node, index, _ := strings.Cut(name, ":")
	return graph.Operation(node).Output(must(strconv.Atoi(index)))
}

func runSavedModel(directory string) {
	model := must(tf.LoadSavedModel(directory, []string{"serve"}, nil))
	defer model.Session.Close()
	signature := model.Signatures["serve"]
	x := find(model.Graph, signature.Inputs["x"].Name)
	y := find(model.Graph, signature.Outputs["y"].Name)
	feeds := map[tf.Output]*tf.Tensor{x: must(tf.NewTensor([][]float32{{1, 1}}))}
	results := must(model.Session.Run(feeds, []tf.Output{y}, nil))
	expect("the SavedModel", results[0], [][]float32{{14, 26}})
}

func buildGraph() {
	graph := tf.NewGraph()
	x := must(graph.AddOperation(tf.OpSpec{
		Type:  "Placeholder",
		Attrs: map[string]any{"dtype": tf.String},
	})).Output(0)
	twice := must(graph.AddOperation(tf.OpSpec{
		Type:  "StringJoin",
		Input: []tf.Input{tf.OutputList{x, x}},
		Attrs: map[string]any{"separator": ", "},
	})).Output(0)
	session := must(tf.NewSession(graph, nil))
	defer session.Close()
	feeds := map[tf.Output]*tf.Tensor{x: must(tf.NewTensor([]string{"", "over and over"}))}
	results := must(session.Run(feeds, []tf.Output{twice}, nil))
	expect("the graph", results[0], []string{", ", "over and over, over and over"})
}

func copyHandle() {
	context := must(tf.NewContext(nil))
	device := must(context.ListDevices())[0].Name
	handle := must(tf.NewTensorHandle(must(tf.NewTensor([]int64{3, 4}))))
	expect("the handle", must(must(handle.CopyToDevice(context, device)).ToTensor()), []int64{3, 4})
}

func main() {
	runSavedModel(os.Args[1])
	buildGraph()
	copyHandle()
	fmt.Println("go: a SavedModel, a graph and an eager handle work")
}
