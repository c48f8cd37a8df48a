use sheaf_core::digest::State;

#[test]
fn every_state_has_a_way_to_an_end() {
    assert_eq!(State::all().count(), 9);
    for state in State::all() {
        let mut reached = vec![state];
        for _ in State::all() {
            reached = State::all()
                .filter(|to| reached.iter().any(|from| from == to || from.allowed().contains(to)))
                .collect();
        }
        assert!(reached.contains(&State::Sent), "{state}");
        assert!(!state.has_ended() || reached.iter().all(|state| state.has_ended()), "{state} can be dispatched again");
    }
}

/// `UPDATE_DOCS=1` rewrites the diagram.
#[test]
fn the_diagram_in_the_docs_is_made_from_the_file() {
    let moves = State::all().flat_map(|from| from.allowed().iter().map(move |to| format!("    {from} --> {to}\n")));
    let diagram: String = moves.collect();

    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/architecture.md");
    let page = std::fs::read_to_string(path).unwrap();
    let (before, rest) = page.split_once("stateDiagram-v2\n").unwrap();
    let (drawn, after) = rest.split_once("```").unwrap();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return std::fs::write(path, format!("{before}stateDiagram-v2\n{diagram}```{after}")).unwrap();
    }
    assert_eq!(drawn, diagram, "run this test with UPDATE_DOCS=1");
}
