//! Usage: quick MODEL, which is tests/models/tf2.
use tensorflow::eager::{raw_ops, Context, ContextOptions};
use tensorflow::{
    ops, DataType, Graph, SavedModelBundle, Scope, Session, SessionOptions, SessionRunArgs, Status,
    Tensor,
};

fn run_saved_model(directory: &str) -> Result<(), Status> {
    let mut graph = Graph::new();
    let bundle = SavedModelBundle::load(&SessionOptions::new(), ["serve"], &mut graph, directory)?;
    let signature = bundle.meta_graph_def().get_signature("serve")?;
    let x = signature.get_input("x")?.name();
    let y = signature.get_output("y")?.name();
    let input = Tensor::new(&[1, 2]).with_values(&[1f32, 1.0])?;
    let mut args = SessionRunArgs::new();
    args.add_feed(&graph.operation_by_name_required(&x.name)?, x.index, &input);
    let output = args.request_fetch(&graph.operation_by_name_required(&y.name)?, y.index);
    bundle.session.run(&mut args)?;
    assert_eq!(args.fetch::<f32>(output)?[..], [14.0, 26.0]);
    Ok(())
}

fn build_graph() -> Result<(), Status> {
    let scope = &mut Scope::new_root_scope();
    let x = ops::Placeholder::new()
        .dtype(DataType::Int32)
        .build(scope)?;
    let product = ops::mul(x.clone(), ops::constant(&[2, 3][..], scope)?, scope)?;
    let session = Session::new(&SessionOptions::new(), &scope.graph())?;
    let input = Tensor::from(7);
    let mut args = SessionRunArgs::new();
    args.add_feed(&x, 0, &input);
    let output = args.request_fetch(&product, 0);
    session.run(&mut args)?;
    assert_eq!(args.fetch::<i32>(output)?[..], [14, 21]);
    Ok(())
}

fn run_eager_op() -> Result<(), Status> {
    let context = Context::new(ContextOptions::new())?;
    let x = Tensor::new(&[2, 2])
        .with_values(&[1f32, 2.0, 3.0, 4.0])?
        .freeze();
    let product = raw_ops::mat_mul(&context, &x, &x)?;
    assert_eq!(product.resolve::<f32>()?[..], [7.0, 10.0, 15.0, 22.0]);
    Ok(())
}

fn main() -> Result<(), Status> {
    run_saved_model(&std::env::args().nth(1).expect("usage: quick MODEL"))?;
    build_graph()?;
    run_eager_op()?;
    println!("rust: a SavedModel, a graph and an eager op work");
    Ok(())
}
