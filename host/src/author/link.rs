//! Links the shared libraries in a component from componentize-py into one core module.
//!
//! Apart, they import their function table, which Wasmtime must then fill for each instance, and
//! thousands of each other's items. A module's own table is filled lazily, and its own items cost nothing.

use std::collections::{BTreeMap, HashMap};
use std::convert::Infallible;

use anyhow::{Context, Result, bail, ensure};
use wasm_encoder::reencode::{self, Reencode, ReencodeComponent, RoundtripReencoder};
use wasm_encoder::{self as encode, ComponentSection, ExportKind, ModuleArg, RawSection};
use wasmparser::{self as parse, ExternalKind as Kind, Operator, Parser, Payload};

/// The core instance of the linked module. The one before it holds its imports.
const LINKED: u32 = 1;

type Index = Result<u32, reencode::Error>;

/// Gives a component with the same imports, exports and behaviour.
pub fn link(component: &[u8]) -> Result<Vec<u8>> {
    let linked = || {
        // This makes it safe to follow the component's indices.
        parse::Validator::new().validate_all(component)?;
        let linked = Component::read(component)?.finish()?;
        // GC would let a constant read one of the module's own globals, and the engine has it off.
        let features = parse::WasmFeatures::default() - parse::WasmFeatures::GC;
        parse::Validator::new_with_features(features).validate_all(&linked)?;
        anyhow::Ok(linked)
    };
    linked().context("cannot link the libraries in componentize-py's output")
}

/// Where a function, table, memory or global comes from.
#[derive(Clone, Copy, PartialEq)]
enum Item {
    /// A function that the component defines, by its new index there.
    Canonical(u32),
    /// By its place among the linked module's definitions of that kind.
    Linked(Kind, u32),
}

/// What each index of a module or component stands for.
#[derive(Default)]
struct Spaces([Vec<Item>; 4]);

impl Spaces {
    fn of(&mut self, kind: Kind) -> Result<&mut Vec<Item>> {
        self.0.get_mut(kind as usize).with_context(|| format!("an item is of the kind {kind:?}"))
    }

    fn get(&self, kind: Kind, index: u32) -> Item {
        self.0[kind as usize][index as usize]
    }
}

/// The component, as it is read and written anew.
#[derive(Default)]
struct Component<'a> {
    modules: Vec<&'a [u8]>,
    instances: Vec<HashMap<&'a str, Item>>,
    spaces: Spaces,
    libraries: Vec<Library<'a>>,
    /// The count of the libraries' definitions, by kind.
    defined: [u32; 4],
    /// The count of the new component's core items, by kind.
    written: [u32; 4],
    sections: Vec<u8>,
    /// Where the linked module goes, which is just before its first use, and how many functions it imports.
    place: Option<(usize, u32)>,
    /// What the component takes from the linked module, and its index for each.
    exports: Vec<(Item, u32)>,
    has_fixup: bool,
}

impl<'a> Component<'a> {
    fn read(bytes: &'a [u8]) -> Result<Self> {
        let (mut this, mut depth) = (Self::default(), 0);
        for payload in Parser::new(0).parse_all(bytes) {
            match payload? {
                Payload::Version { .. } => depth += 1,
                Payload::End(_) => depth -= 1,
                payload if depth == 1 => this.section(payload, bytes)?,
                _ => {}
            }
        }
        Ok(this)
    }

    fn section(&mut self, payload: Payload<'a>, bytes: &'a [u8]) -> Result<()> {
        match payload {
            Payload::ModuleSection { unchecked_range, .. } => self.modules.push(&bytes[unchecked_range]),
            Payload::InstanceSection(all) => all.into_iter().try_for_each(|it| self.instance(it?))?,
            Payload::ComponentAliasSection(all) => all.into_iter().try_for_each(|it| self.alias(it?))?,
            Payload::ComponentCanonicalSection(all) => {
                all.into_iter().try_for_each(|it| self.canonical(it?))?;
            }
            // It names items by their old indices.
            Payload::CustomSection(section) if section.name() == "component-name" => {}
            other => {
                let (id, range) = other.as_section().context("a section is of an unknown kind")?;
                self.write(&RawSection { id, data: &bytes[range] });
            }
        }
        Ok(())
    }

    fn write(&mut self, section: &impl ComponentSection) {
        section.append_to_component(&mut self.sections);
    }

    fn alias(&mut self, alias: parse::ComponentAlias<'a>) -> Result<()> {
        if let parse::ComponentAlias::CoreInstanceExport { kind, instance_index, name } = alias {
            let item = self.export(instance_index, name)?;
            self.spaces.of(kind)?.push(item);
        } else {
            let alias = RoundtripReencoder.component_alias(alias)?;
            self.write(encode::ComponentAliasSection::new().alias(alias));
        }
        Ok(())
    }

    fn export(&self, instance: u32, name: &str) -> Result<Item> {
        let item = self.instances[instance as usize].get(name);
        item.copied().with_context(|| format!("`{name}` comes from a module that cannot be linked"))
    }

    fn canonical(&mut self, function: parse::CanonicalFunction) -> Result<()> {
        let is_core = !matches!(function, parse::CanonicalFunction::Lift { .. });
        let mut section = encode::CanonicalFunctionSection::new();
        self.parse_component_canonical(&mut section, function)?;
        self.write(&section);
        if is_core {
            let index = next(&mut self.written, Kind::Func);
            self.spaces.of(Kind::Func)?.push(Item::Canonical(index));
        }
        Ok(())
    }

    fn instance(&mut self, instance: parse::Instance<'a>) -> Result<()> {
        let exports = match instance {
            parse::Instance::FromExports(exports) => {
                exports.iter().map(|it| (it.name, self.spaces.get(it.kind, it.index))).collect()
            }
            parse::Instance::Instantiate { module_index, args } => {
                let module = *self.modules.get(module_index as usize).context("a module is imported")?;
                self.instantiate(module, &args)?
            }
        };
        self.instances.push(exports);
        Ok(())
    }

    fn instantiate(
        &mut self,
        bytes: &'a [u8],
        arguments: &[parse::InstantiationArg],
    ) -> Result<HashMap<&'a str, Item>> {
        let sections = Parser::new(0).parse_all(bytes).collect::<Result<Vec<_>, _>>()?;
        let mut imports = Vec::new();
        for section in &sections {
            let Payload::ImportSection(section) = section else { continue };
            for import in section.clone().into_imports() {
                let import = import?;
                let from = arguments.iter().find(|it| it.name == import.module).context("no such import")?;
                imports.push((import, self.export(from.index, import.name)?));
            }
        }
        let early = self.place.map_or(u32::MAX, |(_, imports)| imports);
        if imports.iter().any(|(_, item)| matches!(item, Item::Canonical(index) if *index >= early)) {
            self.keep_fixup(bytes, &imports)?;
            return Ok(HashMap::new());
        }
        let (library, exports) = Library::new(sections, imports, &mut self.defined)?;
        self.libraries.push(library);
        Ok(exports)
    }

    /// Host functions that use the memory can be made only after the module that defines it. One small
    /// module puts them in a table, and has to stay apart.
    fn keep_fixup(&mut self, bytes: &[u8], imports: &[(parse::Import, Item)]) -> Result<()> {
        let is_usual = imports.iter().all(|(import, _)| import.module.is_empty());
        ensure!(is_usual && !self.has_fixup, "a library imports a function that needs its memory");
        self.has_fixup = true;
        let items = imports.iter().map(|&(import, item)| (import.name, item.kind().into(), self.index(item)));
        let items = items.collect::<Vec<_>>();
        self.write(&RawSection { id: encode::ComponentSectionId::CoreModule.into(), data: bytes });
        let mut instances = encode::InstanceSection::new();
        self.write(instances.export_items(items).instantiate(1, [("", ModuleArg::Instance(LINKED + 1))]));
        Ok(())
    }

    /// An item's index in the new component.
    fn index(&mut self, item: Item) -> u32 {
        if let Item::Canonical(index) = item {
            return index;
        }
        if let Some(&(_, index)) = self.exports.iter().find(|(known, _)| *known == item) {
            return index;
        }
        self.place.get_or_insert((self.sections.len(), self.written[Kind::Func as usize]));
        let (kind, name) = (item.kind().into(), &self.exports.len().to_string());
        let alias = encode::Alias::CoreInstanceExport { instance: LINKED, kind, name };
        self.write(encode::ComponentAliasSection::new().alias(alias));
        let index = next(&mut self.written, item.kind());
        self.exports.push((item, index));
        index
    }

    fn finish(self) -> Result<Vec<u8>> {
        let (place, imports) = self.place.context("the component uses no module")?;
        let mut module = Module { import_count: imports, ..Module::default() };
        self.libraries.into_iter().try_for_each(|library| module.add(library))?;
        let mut instances = encode::InstanceSection::new();
        instances.export_items((0..imports).map(|index| (index.to_string(), ExportKind::Func, index)));
        instances.instantiate(0, [("", ModuleArg::Instance(LINKED - 1))]);

        let mut bytes = [&encode::Component::HEADER, &self.sections[..place]].concat();
        encode::ModuleSection(&module.finish(&self.exports)?).append_to_component(&mut bytes);
        instances.append_to_component(&mut bytes);
        bytes.extend(&self.sections[place..]);
        Ok(bytes)
    }
}

impl Reencode for Component<'_> {
    type Error = Infallible;

    fn function_index(&mut self, old: u32) -> Index {
        Ok(self.index(self.spaces.get(Kind::Func, old)))
    }

    fn memory_index(&mut self, old: u32) -> Index {
        Ok(self.index(self.spaces.get(Kind::Memory, old)))
    }
}

impl ReencodeComponent for Component<'_> {}

impl Item {
    fn kind(self) -> Kind {
        match self {
            Self::Canonical(_) => Kind::Func,
            Self::Linked(kind, _) => kind,
        }
    }

    /// Its index in the linked module, where imported functions come first.
    fn index(self, import_count: u32) -> u32 {
        match self {
            Self::Linked(Kind::Func, index) => import_count + index,
            Self::Canonical(index) | Self::Linked(_, index) => index,
        }
    }
}

fn next(counts: &mut [u32; 4], kind: Kind) -> u32 {
    counts[kind as usize] += 1;
    counts[kind as usize] - 1
}

/// An instance of a module, with its imports resolved.
struct Library<'a> {
    sections: Vec<Payload<'a>>,
    imports: Vec<(parse::Import<'a>, Item)>,
    spaces: Spaces,
}

impl<'a> Library<'a> {
    /// Numbers its definitions after those `defined` so far, and gives its exports too.
    fn new(
        sections: Vec<Payload<'a>>,
        imports: Vec<(parse::Import<'a>, Item)>,
        defined: &mut [u32; 4],
    ) -> Result<(Self, HashMap<&'a str, Item>)> {
        let (mut spaces, mut exports) = (Spaces::default(), HashMap::new());
        for &(_, item) in &imports {
            spaces.of(item.kind())?.push(item);
        }
        for section in &sections {
            let (kind, count) = match section {
                Payload::FunctionSection(all) => (Kind::Func, all.count()),
                Payload::TableSection(all) => (Kind::Table, all.count()),
                Payload::MemorySection(all) => (Kind::Memory, all.count()),
                Payload::GlobalSection(all) => (Kind::Global, all.count()),
                Payload::TagSection(_) => bail!("a library uses exceptions"),
                Payload::StartSection { .. } => bail!("a library has a start function"),
                Payload::ExportSection(all) => {
                    for export in all.clone() {
                        let export = export?;
                        exports.insert(export.name, spaces.get(export.kind, export.index));
                    }
                    continue;
                }
                _ => continue,
            };
            spaces.of(kind)?.extend((0..count).map(|_| Item::Linked(kind, next(defined, kind))));
        }
        Ok((Self { sections, imports, spaces }, exports))
    }
}

/// The linked module's sections.
#[derive(Default)]
struct Module {
    import_count: u32,
    types: encode::TypeSection,
    imports: BTreeMap<u32, encode::EntityType>,
    functions: encode::FunctionSection,
    tables: encode::TableSection,
    memories: encode::MemorySection,
    globals: encode::GlobalSection,
    elements: encode::ElementSection,
    code: encode::CodeSection,
    data: encode::DataSection,
    /// For backtraces.
    names: BTreeMap<u32, String>,
    /// What each global starts as, if that is an `i32`.
    constants: Vec<Option<i32>>,
}

impl Module {
    fn add(&mut self, library: Library) -> Result<()> {
        let mut map = Renumbering {
            spaces: library.spaces,
            import_count: self.import_count,
            first_type: self.types.len(),
            first_element: self.elements.len(),
            first_data: self.data.len(),
            constants: &mut self.constants,
        };
        for (import, item) in library.imports {
            if let Item::Canonical(index) = item {
                self.imports.insert(index, map.entity_type(import.ty)?);
            }
        }
        for section in library.sections {
            match section {
                Payload::TypeSection(all) => map.parse_type_section(&mut self.types, all)?,
                Payload::FunctionSection(all) => map.parse_function_section(&mut self.functions, all)?,
                Payload::TableSection(all) => map.parse_table_section(&mut self.tables, all)?,
                Payload::MemorySection(all) => map.parse_memory_section(&mut self.memories, all)?,
                Payload::GlobalSection(all) => {
                    for global in all {
                        let global = global?;
                        map.constants.push(map.constant(&global.init_expr));
                        map.parse_global(&mut self.globals, global)?;
                    }
                }
                Payload::ElementSection(all) => {
                    for element in all {
                        let element = element?;
                        ensure!(map.is_lazy(&element), "a table's contents are computed");
                        map.parse_element(&mut self.elements, element)?;
                    }
                }
                Payload::CodeSectionEntry(body) => map.parse_function_body(&mut self.code, body)?,
                Payload::DataSection(all) => map.parse_data_section(&mut self.data, all)?,
                Payload::CustomSection(section) => {
                    for parse::Naming { index, name } in function_names(&section) {
                        self.names.insert(map.function_index(index)?, name.to_owned());
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn finish(self, exported: &[(Item, u32)]) -> Result<encode::Module> {
        ensure!(self.imports.len() == self.import_count as usize, "no library imports one of the functions");
        let mut imports = encode::ImportSection::new();
        for (index, kind) in self.imports {
            imports.import("", &index.to_string(), kind);
        }
        let mut exports = encode::ExportSection::new();
        for (name, (item, _)) in exported.iter().enumerate() {
            exports.export(&name.to_string(), item.kind().into(), item.index(self.import_count));
        }
        let (mut names, mut functions) = (encode::NameSection::new(), encode::NameMap::new());
        self.names.iter().for_each(|(index, name)| functions.append(*index, name));
        names.functions(&functions);

        let mut module = encode::Module::new();
        module.section(&self.types).section(&imports).section(&self.functions).section(&self.tables);
        module.section(&self.memories).section(&self.globals).section(&exports).section(&self.elements);
        module.section(&encode::DataCountSection { count: self.data.len() });
        module.section(&self.code).section(&self.data).section(&names);
        Ok(module)
    }
}

fn function_names<'a>(section: &parse::CustomSectionReader<'a>) -> Vec<parse::Naming<'a>> {
    let parse::KnownCustom::Name(names) = section.as_known() else { return Vec::new() };
    let functions = names.map_while(Result::ok).find_map(|names| match names {
        parse::Name::Function(functions) => Some(functions),
        _ => None,
    });
    functions.into_iter().flatten().flatten().collect()
}

/// From one library's indices to the linked module's.
struct Renumbering<'a> {
    spaces: Spaces,
    import_count: u32,
    first_type: u32,
    first_element: u32,
    first_data: u32,
    constants: &'a mut Vec<Option<i32>>,
}

impl Renumbering<'_> {
    fn index(&self, kind: Kind, old: u32) -> u32 {
        self.spaces.get(kind, old).index(self.import_count)
    }

    /// The value of a sum of numbers and globals.
    fn constant(&self, expression: &parse::ConstExpr) -> Option<i32> {
        expression.get_operators_reader().into_iter().try_fold(0i32, |sum, operator| {
            let term = match operator.ok()? {
                Operator::I32Const { value } => value,
                Operator::GlobalGet { global_index } => {
                    self.constants[self.index(Kind::Global, global_index) as usize]?
                }
                Operator::I32Add | Operator::End => 0,
                _ => return None,
            };
            Some(sum.wrapping_add(term))
        })
    }

    /// Wasmtime would fill any other segment, and all that follow it, for each instance.
    fn is_lazy(&self, element: &parse::Element) -> bool {
        let parse::ElementKind::Active { offset_expr, .. } = &element.kind else { return true };
        matches!(element.items, parse::ElementItems::Functions(_)) && self.constant(offset_expr).is_some()
    }
}

impl Reencode for Renumbering<'_> {
    type Error = Infallible;

    fn function_index(&mut self, old: u32) -> Index {
        Ok(self.index(Kind::Func, old))
    }

    fn table_index(&mut self, old: u32) -> Index {
        Ok(self.index(Kind::Table, old))
    }

    fn memory_index(&mut self, old: u32) -> Index {
        Ok(self.index(Kind::Memory, old))
    }

    fn global_index(&mut self, old: u32) -> Index {
        Ok(self.index(Kind::Global, old))
    }

    fn type_index(&mut self, old: u32) -> Index {
        Ok(self.first_type + old)
    }

    fn element_index(&mut self, old: u32) -> Index {
        Ok(self.first_element + old)
    }

    fn data_index(&mut self, old: u32) -> Index {
        Ok(self.first_data + old)
    }

    /// A library's addresses are relative to imported globals, which are now known.
    fn const_expr(&mut self, expression: parse::ConstExpr) -> Result<encode::ConstExpr, reencode::Error> {
        match self.constant(&expression) {
            Some(value) => Ok(encode::ConstExpr::i32_const(value)),
            None => reencode::utils::const_expr(self, expression),
        }
    }
}
