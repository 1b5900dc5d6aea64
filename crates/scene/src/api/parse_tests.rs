use proptest::{prelude::*, test_runner::RngSeed};

use super::symbols;

fn outline(text: &str) -> String {
    let lines = symbols(text, "a.d.ts").unwrap().into_iter().map(|symbol| {
        let members: Vec<_> = symbol.members.iter().map(|it| it.signature.as_str()).collect();
        format!("{:?} {} {:?} {}", symbol.kind, symbol.name, symbol.extends, members.join(" | "))
    });
    lines.collect::<Vec<_>>().join("\n").trim().into()
}

#[test]
fn reads_each_kind_of_declaration() {
    for (text, expected) in [
        (
            "declare class G { init(\r\n a: 1, // why\r\n b: '}',\r\n): void; private x; #y }
             declare const g: G; export { g as G };",
            "Singleton G [] init(a: 1, b: '}'): void",
        ),
        (
            "export class A extends N.B<T> { get é(): 1 } export interface A extends P {}",
            r#"Class A ["B", "P"] get é(): 1"#,
        ),
        ("export const U: { clamp: (x: 1) => 1 };", "Constant U [] clamp: (x: 1) => 1"),
        ("declare module 'm' { enum E { One = 1 } }", "Enum E [] One = 1"),
        ("declare function f(): 1; declare function f(a): 2; export { f as g }", "Function g []"),
        ("declare namespace A.B { const c: 1 }", "Constant c []"),
        ("class A { private accessor x: 1; y: 2 }", "Class A [] y: 2"),
        ("export class A { x: 1 } export { A as B }", "Class A [] x: 1\nClass B [\"A\"]"),
        ("declare const a: 1; export { a as b, a as c }", "Constant b [] \nConstant c [\"b\"]"),
        (&format!("{} type T = 1", "/** a < b */;".repeat(2000)), "Type T []"),
        ("/* class Hidden {} */ export default abstract class D {}", "Class D []"),
    ] {
        assert_eq!(outline(text), expected, "{text}");
    }
}

#[test]
fn takes_the_first_paragraph_of_a_doc_comment() {
    let text = "/**\n * One\n * two.\n *\n * Three.\n */\nexport class A { /** @param x */ b(x): 1; c: 1 }";
    let found = symbols(text, "a.d.ts").unwrap();
    assert_eq!(found[0].doc.as_deref(), Some("One two."));
    assert!(found[0].members.iter().all(|member| member.doc.is_none()));
}

#[test]
fn names_why_a_file_cannot_be_read() {
    assert!(symbols(&format!("type A = {}", "[".repeat(5000)), "").unwrap_err().contains("nests"));
    assert!(symbols(&"a < ".repeat(5000), "").unwrap_err().contains("nests"));
    assert!(symbols("class A { b(: }", "").is_err());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..ProptestConfig::default() })]

    #[test]
    fn spacing_and_comments_change_nothing(
        gaps in prop::collection::vec("( |\t|\r\n|\n| /\\*[é{a]*\\*/ | //[é}a]*\n){1,3}", 7),
    ) {
        let words = ["export class", "A", "extends", "B {", "b(x:", "1):", "2; }"];
        let text: String = words.iter().zip(&gaps).map(|(word, gap)| format!("{word}{gap}")).collect();
        prop_assert_eq!(outline(&text), r#"Class A ["B"] b(x: 1): 2"#);
    }
}
