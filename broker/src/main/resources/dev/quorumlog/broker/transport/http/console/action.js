// Forms that change something: in a dialog, with a preview and a confirmation where they destroy.
import { h } from "preact";
import { useContext, useEffect, useId, useRef, useState } from "preact/hooks";
import { bar, field, notice, Session, tags, valuesOf } from "./ui.js";

const { button, dialog, div, form, h2 } = tags;

/** @param {import("preact").RenderableProps<{title: string, onClose: () => void}>} props */
export function Modal({ title, onClose, children }) {
  const element = useRef(/** @type {HTMLDialogElement | null} */ (null));
  const id = useId();
  useEffect(() => element.current?.showModal(), []);
  return dialog({ ref: element, onClose, "aria-labelledby": id }, h2({ id }, title), children);
}

/**
 * A button that opens a form. With `preview`, the form first shows what will happen, and `run` gets
 * that plan. With `confirm`, the user must type that name. What `run` gives back is shown.
 * @typedef {object} Change
 * @property {string} title
 * @property {string} [text] on the button, if not the title
 * @property {(values: Record<string, any>) => any} [fields]
 * @property {(values: Record<string, any>) => Promise<{shown: any, plan?: any, blocked?: boolean}>} [preview]
 * @property {boolean} [hidden] takes the button away, but leaves an open form to show its result
 * @property {string} [confirm]
 * @property {(values: Record<string, any>, plan: any) => Promise<any>} run
 * @property {() => void} [done]
 * @param {Change} change
 */
export const action = (change) => h(Action, { key: change.title, change });

function Action({ change }) {
  const [isOpen, setOpen] = useState(false);
  const { readOnly } = useContext(Session);
  const style = {
    type: "button",
    "aria-label": change.title,
    class: change.confirm ? "danger" : undefined,
  };
  return (
    !readOnly && [
      !change.hidden &&
        button({ ...style, onClick: () => setOpen(true) }, change.text ?? change.title),
      isOpen &&
        h(Modal, { title: change.title, onClose: () => setOpen(false) }, h(Steps, { change })),
    ]
  );
}

function Steps({ change }) {
  const element = useRef(/** @type {HTMLFormElement | null} */ (null));
  const [values, setValues] = useState(/** @type {Record<string, any>} */ ({}));
  const [step, setStep] = useState(/** @type {Record<string, any>} */ ({}));
  const close = () => element.current?.closest("dialog")?.close();
  const needsPreview = change.preview && !step.previewed;
  const advance = async (given) => {
    setStep({ ...step, busy: true, error: undefined });
    try {
      if (needsPreview) {
        setStep({ previewed: await change.preview(given) });
        return;
      }
      const result = await change.run(given, step.previewed?.plan);
      result ? setStep({ result }) : close();
      change.done?.();
    } catch (error) {
      const doubt = error.status === 0 && !needsPreview ? " The change may have been made." : "";
      setStep({ ...step, error: error.message + doubt });
    }
  };
  useEffect(() => {
    setValues(element.current ? valuesOf(element.current) : {});
    if (needsPreview && !change.fields) {
      advance({});
    }
  }, []);
  const onInput = (event) => {
    setValues(valuesOf(event.currentTarget));
    if (event.target.name !== "confirmation") {
      setStep({});
    }
  };
  const onSubmit = (event) => {
    event.preventDefault();
    advance(valuesOf(event.currentTarget));
  };
  const dismiss = (text) => button({ type: "button", onClick: close }, text);
  if (step.result) {
    return form({ ref: element }, notice("good", step.result), bar(dismiss("Close")));
  }
  const asks = change.confirm && !needsPreview && !step.previewed?.blocked;
  const unconfirmed = asks && values.confirmation?.normalize() !== change.confirm.normalize();
  return form(
    { ref: element, onInput, onSubmit },
    div({ class: "fields" }, change.fields?.(values)),
    div({ class: "preview" }, step.previewed?.shown),
    asks && field(`Type ${change.confirm} to go on`, { name: "confirmation" }),
    step.error && notice("bad", step.error),
    bar(
      button(
        {
          type: "submit",
          class: asks ? "danger solid" : "solid",
          disabled: step.busy || unconfirmed || step.previewed?.blocked,
        },
        step.busy ? "Working…" : needsPreview ? "Preview" : (change.text ?? change.title),
      ),
      dismiss("Cancel"),
    ),
  );
}
